"""scripts/setup, with stand-ins for dpkg, apt and sudo, and a private /etc."""

import os

from projecttest import SOURCE, ProjectTest, main

STAND_INS = {
    "id": 'echo "$USER_ID"',
    "sudo": 'echo "sudo $1" >>calls; exec "$@"',
    "apt-get": 'echo "apt-get $* with $(grep -s ^PORTS etc/default/opensm)" >>calls',
    "dpkg-query": 'case " $MISSING " in *" $4 "*) exit 1;; esac\n'
                  'case $3 in *Version*) echo 1.2-3;; *) echo installed;; esac',
}


class Setup(ProjectTest):
    def set_up(self, purpose, missing, user_id=0, status=0):
        """Returns the calls of apt-get and sudo."""
        for name, script in STAND_INS.items():
            self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", executable=True)
        (self.scratch / "etc/default").mkdir(parents=True, exist_ok=True)
        calls = self.write("calls", "")
        self.printed = self.run_command(
            SOURCE / "scripts/setup", purpose, status=status, MISSING=missing,
            USER_ID=str(user_id), DPKG_ROOT=str(self.scratch),
            PATH=f"{self.scratch}/bin:{os.environ['PATH']}")
        return calls.read_text()

    def test_leaves_apt_alone_when_nothing_needed_is_missing(self):
        self.assertEqual(self.set_up("demo", missing="check clang-tidy"), "")

    def test_installs_only_what_is_missing_and_holds_back_opensm(self):
        calls = self.set_up("test", missing="make check clang-tidy")
        self.assertRegex(calls, r"install .*confold make check opensm=1\.2-3 with \n")
        self.assertNotIn("sudo", calls)
        self.assertFalse((self.scratch / "etc/default/opensm").exists())

    def test_disables_opensm_before_installing_it(self):
        calls = self.set_up("demo", missing="opensm", user_id=1000)
        self.assertRegex(calls, r"sudo env\napt-get .*confold opensm with PORTS=NONE\n")

    def test_refuses_if_settings_left_behind_would_start_opensm(self):
        settings = self.write("etc/default/opensm", "PORTS=NONE\nPORTS=ALL\n")
        self.assertEqual(self.set_up("demo", missing="opensm", status=2), "")
        self.assertIn("set PORTS=NONE", self.printed)
        self.assertEqual(settings.read_text(), "PORTS=NONE\nPORTS=ALL\n")


if __name__ == "__main__":
    main()
