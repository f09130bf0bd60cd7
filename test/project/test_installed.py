"""Installed in each way under a private prefix, with the sources gone, geolash routes."""

import os
import re
import shutil
from pathlib import Path

from projecttest import BUILD, SOURCE, ProjectTest, main, simulator

JOBS = len(os.sched_getaffinity(0))


class Installed(ProjectTest):
    def unpack_tarball(self):
        work = self.scratch / "work"
        work.mkdir()
        name = self.run_command("make", "-s", "--eval", "name: ; @echo $(distdir)", "name",
                                cwd=BUILD).strip()
        tarball = BUILD / f"{name}.tar.gz"
        if not tarball.exists():
            self.addCleanup(tarball.unlink, missing_ok=True)
        self.run_command("make", "dist", cwd=BUILD)
        self.run_command("tar", "xf", tarball, cwd=work)
        return work / name

    def repository(self):
        """The checkout, or in a tarball's tree a new repository of that."""
        if (SOURCE / ".git").exists():
            return SOURCE
        tree = self.unpack_tarball()
        for command in (["init"], ["add", "."], ["commit", "-m", "Import"]):
            self.run_command("git", "-c", "user.name=test", "-c", "user.email=test@example.org",
                             *command, cwd=tree)
        return tree

    def build_and_install(self, tree):
        prefix = self.scratch / "prefix"
        self.run_command("./configure", f"--prefix={prefix}", f"--libdir={prefix}/lib",
                         "CFLAGS=-O0", cwd=tree)
        self.run_command("make", f"-j{JOBS}", "install", cwd=tree)
        return prefix

    def assert_routes(self, prefix):
        shutil.rmtree(self.scratch / "work")
        [plugin] = prefix.rglob("libgeolash.so")
        command = prefix / "bin/geolash"
        net = self.run_command(command, "generate", "torus:5x5,hosts=1")
        with simulator.Simulator(net, plugin_dir=plugin.parent) as sim:
            opensm = sim.start_opensm()
            self.assertIn("geolash tables configured on all switches", opensm.log())
            self.assertIn(str(plugin), Path(f"/proc/{opensm.process.pid}/maps").read_text())
            self.assertIn("deadlock-free, and every LID is reached",
                          sim.run(command, "check", "--live").stdout)
            opensm.stop()
        for document in ("man/man1/geolash.1", "man/man8/geolash.8", "doc/geolash/install.md",
                         "doc/geolash/opensm.conf.example", "bash-completion/completions/geolash"):
            self.assertTrue(list(prefix.glob(f"share/{document}*")), document)
        pages = prefix / "share/doc/geolash"
        links = {target for page in pages.glob("*.md")
                 for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text(encoding="utf-8"))}
        self.assertIn("migration.md", links)
        self.assertEqual([target for target in links if not (pages / target).exists()], [])
        version = self.run_command(command, "--version").split()[1]
        self.assertEqual(re.search(r"(?m)^## (.*)", (pages / "CHANGELOG.md").read_text())[1], version)

    def test_from_the_tarball(self):
        tree = self.unpack_tarball()
        self.assertTrue((tree / "geolash.spec").exists(), "rpmbuild -tb needs it")
        self.assert_routes(self.build_and_install(tree))

    def test_from_a_clone(self):
        clone = self.scratch / "work/clone"
        self.run_command("git", "clone", self.repository().as_uri(), clone)
        self.run_command("autoreconf", "--install", cwd=clone)
        self.assert_routes(self.build_and_install(clone))

    def test_from_the_debian_package(self):
        tree = self.unpack_tarball()
        self.run_command("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=tree,
                         DEB_BUILD_OPTIONS=f"nocheck parallel={JOBS}")
        [package] = tree.parent.glob(f"{tree.name.replace('-', '_')}_*.deb")
        opensm = self.run_command("dpkg-query", "-W", "-f", "${Version}", "opensm")
        self.assertIn(f"opensm (= {opensm})",
                      self.run_command("dpkg-deb", "--field", package, "Depends"))
        self.run_command("dpkg-deb", "--extract", package, "root")
        self.assert_routes(self.scratch / "root/usr")

    def test_the_tarball_holds_every_file_of_the_repository(self):
        repository = self.repository()
        tree = repository if repository != SOURCE else self.unpack_tarball()
        tracked = self.run_command("git", "ls-files", cwd=repository).splitlines()
        self.assertIn("configure.ac", tracked)
        self.assertEqual([name for name in tracked
                          if not name.startswith(".") and not (tree / name).exists()], [])


if __name__ == "__main__":
    main("git", "autoreconf", "dpkg-buildpackage", "dh")
