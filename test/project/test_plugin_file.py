"""What libgeolash.so offers to the subnet manager's process, and takes from it."""

import re

from projecttest import BUILD, ProjectTest, main

PLUGIN = BUILD / ".libs/libgeolash.so"
ENDS_THE_PROCESS = {"exit", "_exit", "_Exit", "quick_exit", "abort", "__assert_fail", "raise",
                    "kill", "err", "errx", "error"}
PRINTS = {"stdout", "stderr", "printf", "vprintf", "__printf_chk", "__vprintf_chk", "puts",
          "putchar", "perror", "warn", "warnx"}


class PluginFile(ProjectTest):
    def symbols(self, which):
        lines = self.run_command("nm", "-D", which, PLUGIN).splitlines()
        return {line.split()[-1].partition("@")[0] for line in lines}

    def dynamic_section(self):
        return self.run_command("readelf", "-d", PLUGIN, LC_ALL="C")

    def test_exports_one_symbol(self):
        self.assertEqual(self.symbols("--defined-only"), {"osm_event_plugin"})

    def test_neither_ends_the_process_nor_prints(self):
        imports = self.symbols("--undefined-only")
        self.assertIn("osm_log", imports)
        self.assertEqual(imports & (ENDS_THE_PROCESS | PRINTS), set())

    def test_links_only_the_c_library_and_jansson(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", self.dynamic_section())
        self.assertEqual(set(needed) - {"libm", "libpthread"}, {"libc", "libjansson"})

    def test_binds_every_symbol_as_it_loads(self):
        self.assertRegex(self.dynamic_section(), r"\(FLAGS\).*BIND_NOW")


if __name__ == "__main__":
    main()
