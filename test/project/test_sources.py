"""Which folder may include which, and the manual's form."""

import re

from projecttest import SOURCE, ProjectTest, main

CORE = {"base", "model", "shape", "route", "update", "verify", "mend"}
MAY_INCLUDE = {
    "base": set(),
    "model": {"base"},
    "shape": {"base", "model"},
    "route": {"base", "model", "shape"},
    "update": {"base", "model"},
    "verify": {"base", "model"},
    "mend": {"base", "model", "shape", "route", "update", "verify"},
    "measure": {"base", "model", "verify"},
    "learn": {"base", "model"},
    "io": {"base", "model", "zlib"},
    "state": {"base", "model", "route", "Jansson"},
    "engine": CORE | {"measure", "state", "Jansson"},
    "opensm": CORE | {"engine", "measure", "state", "OpenSM"},
    "cli": CORE | {"engine", "learn", "measure", "io", "state", "Graphviz", "Jansson", "rdma-core"},
    "commands": CORE | {"engine", "learn", "measure", "io", "state", "cli", "Jansson"},
    "support": {"base", "model", "Check"},
}
# Each room of the router includes only itself and those before it.
ROOMS = ["graph", "cdg", "trees", "balance", "tables", "layout", "repair", "mend"]
LIBRARIES = {
    "OpenSM": r"(infiniband/)?(opensm|complib|iba|vendor)/",
    "rdma-core": r"infiniband/",
    "Graphviz": r"graphviz/|gvc\.h|cgraph\.h",
    "Jansson": r"jansson\.h",
    "zlib": r"zlib\.h",
    "Check": r"check\.h",
}


def violations(folder, text):
    owners = {path.partition("/")[0] for path in re.findall(r'#\s*include\s*"(.*/.*)"', text)}
    for path in re.findall(r"#\s*include\s*<(.*)>", text):
        known = [name for name, pattern in LIBRARIES.items() if re.match(pattern, path)]
        ours = [name for name in MAY_INCLUDE if path.startswith(f"{name}/")]
        owners.update((known + ours)[:1])
    return owners - MAY_INCLUDE[folder] - {folder}


def rooms_out_of_reach(room, text):
    named = set(re.findall(r'#\s*include\s*["<](?:route|\.\.)/(\w+)/', text))
    return named - set(ROOMS[:ROOMS.index(room) + 1] if room in ROOMS else [])


class Includes(ProjectTest):
    def test_each_room_of_the_router_includes_only_those_before_it(self):
        files = list(SOURCE.glob("src/route/*/*.[ch]"))
        self.assertEqual({path.parent.name for path in files}, set(ROOMS))
        files += [path for pattern in ("src/**/*.[ch]", "include/*/*.h")
                  for path in SOURCE.glob(pattern) if SOURCE / "src/route" not in path.parents]
        broken = {str(path.relative_to(SOURCE)): found for path in files
                  if (found := rooms_out_of_reach(path.parent.name,
                                                  path.read_text(encoding="utf-8")))}
        self.assertEqual(broken, {})
        self.assertEqual(rooms_out_of_reach("cdg", '#include "route/trees/tree.h"'), {"trees"})
        self.assertEqual(rooms_out_of_reach("cli", '#include "route/graph/graph.h"'), {"graph"})

    def test_each_folder_includes_only_what_it_may(self):
        folders = {path: path.relative_to(SOURCE).parts[1]
                   for pattern in ("src/**/*.[ch]", "include/*/*.h", "test/support/*.[ch]")
                   for path in SOURCE.glob(pattern)}
        self.assertEqual(set(folders.values()), set(MAY_INCLUDE))
        broken = {str(path.relative_to(SOURCE)): found for path, folder in folders.items()
                  if (found := violations(folder, path.read_text(encoding="utf-8")))}
        self.assertEqual(broken, {})

    def test_the_rules_catch_each_way_round_them(self):
        for line, owner in (('#include "route/route.h"', "route"),
                            ("#  include <shape/hops.h>", "shape"),
                            ('#include "../route/run.h"', ".."),
                            ("#include <infiniband/opensm/osm_log.h>", "OpenSM"),
                            ("#include <jansson.h>", "Jansson")):
            self.assertEqual(violations("verify", line), {owner})


class Manual(ProjectTest):
    def test_man_pages_render_without_warnings(self):
        for page in ("geolash.1", "geolash.8"):
            self.assertEqual(
                self.run_command("groff", "-k", "-t", "-man", "-Tutf8", "-ww", "-z",
                                 SOURCE / "doc" / page), "", page)

    def test_all_pages_name_the_same_drain_and_traffic_files(self):
        pages = [SOURCE / "README.md", *(page for page in SOURCE.glob("doc/*") if page.is_file())]
        named = {path for page in pages for path in re.findall(
            r"/(?:etc|var)/[\w/]*/(?:geolash\.)?(?:drain|traffic)(?:\.\w+)?", page.read_text(encoding="utf-8"))}
        self.assertEqual(named, {"/var/cache/opensm/geolash.drain", "/var/cache/opensm/geolash.traffic"})

    def test_links_between_pages_lead_to_files(self):
        links = [(page, target) for page in [*SOURCE.glob("*.md"), *SOURCE.glob("doc/*.md")]
                 for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text(encoding="utf-8"))]
        self.assertTrue(links)
        self.assertEqual([f"{page.name}: {target}" for page, target in links
                          if not (page.parent / target).exists()], [])


if __name__ == "__main__":
    main()
