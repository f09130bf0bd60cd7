"""configure says what is missing, and builds for the OpenSM that it is given."""

from projecttest import SOURCE, ProjectTest, main

EXTERNAL_ENGINES = "int osm_register_external_routing_engine(void);\n"


class Configure(ProjectTest):
    def configure(self, *arguments, status=0):
        """Through links, since the sources may be configured in place."""
        (self.scratch / "source").mkdir()
        for name in ("configure", "Makefile.in", "build-aux", "rpm", "src", "test"):
            (self.scratch / "source" / name).symlink_to(SOURCE / name)
        return self.run_command("source/configure", "--disable-dependency-tracking", *arguments,
                                status=status)

    def with_opensm(self, version, declarations):
        headers = "other/include/infiniband/opensm"
        self.write(f"{headers}/osm_config.h", "")
        self.write(f"{headers}/osm_version.h", f'#define OSM_VERSION "OpenSM {version}"\n')
        self.write(f"{headers}/osm_opensm.h", declarations)
        return "--with-opensm=other"

    def without_module(self, module):
        script = f'#!/bin/sh\ncase "$*" in *{module}*) exit 1;; esac\nexec pkg-config "$@"\n'
        return f"PKG_CONFIG={self.write('hiding-pkg-config', script, executable=True)}"

    def test_names_the_package_of_opensms_headers(self):
        self.assertRegex(self.configure("--with-opensm=nowhere", status=1),
                         "error: .* install libopensm-dev")

    def test_names_the_package_of_a_library(self):
        self.assertRegex(self.configure(self.without_module("jansson"), status=1),
                         "error: .* install libjansson-dev")

    def test_graphviz_is_optional_unless_asked_for(self):
        self.configure(self.without_module("libgvc"))
        self.assertNotIn("HAVE_GRAPHVIZ", (self.scratch / "Makefile").read_text())
        self.run_command("cc", "-D_GNU_SOURCE", "-fsyntax-only", "-Wall", "-Werror", f"-I{SOURCE}/include",
                         SOURCE / "src/cli/sketch_layout.c")
        self.assertIn("install libgraphviz-dev", self.run_command(
            "source/configure", "--with-graphviz", self.without_module("libgvc"), status=1))

    def test_refuses_an_opensm_without_external_engines(self):
        self.assertRegex(self.configure(self.with_opensm("3.3.22", ""), status=1),
                         "error: .*3.3.22.* needs OpenSM 3.3.23")

    def test_takes_headers_and_version_from_the_given_opensm_and_needs_no_check(self):
        self.configure(self.with_opensm("3.3.24", EXTERNAL_ENGINES), self.without_module("check"))
        self.assertRegex((self.scratch / "Makefile").read_text(),
                         r"OPENSM_CPPFLAGS = -isystem /\S*/other/include/infiniband")
        self.assertIn("%global opensm_version 3.3.24\n",
                      (self.scratch / "geolash.spec").read_text())
        self.assertIn("install check",
                      self.run_command("make", "-o", "Makefile", "libtestsupport.la", status=2))

    def test_the_build_script_finds_check_once_it_is_installed(self):
        self.configure(self.without_module("check"))
        build = self.write("source/scripts/build", (SOURCE / "scripts/build").read_text(),
                           executable=True)
        self.without_module("no-such-module")
        self.run_command(build, self.scratch, "--version")
        self.assertRegex((self.scratch / "Makefile").read_text(), r"CHECK_LIBS = .*-lcheck")


if __name__ == "__main__":
    main()
