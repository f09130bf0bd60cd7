#!/usr/bin/python3
"""shape --html, in a headless browser."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import unittest

from clitest import CliTest

BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")
HOSTILE = "</script><img src=x onerror=document.title='run'><!--&amp;"
# Runs the steps once the page is up, and leaves what they saw in the document.
DRIVER = """<script>addEventListener("load", async () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const click = selector => new Promise(done => {
    addEventListener("hashchange", done, {once: true});
    all(selector)[0].click();
  });
  const type = words => all("input").forEach(box => (box.value = words, box.dispatchEvent(new Event("input"))));
  const seen = {};
  try { STEPS } catch (error) { seen.error = String(error); }
  document.body.replaceChildren(Object.assign(document.createElement("pre"), {textContent: JSON.stringify(seen)}));
})</script>"""


class Page(CliTest):
    def explore(self, fabric, steps):
        self.geolash("shape", fabric, "--html", "page.html")
        page = self.write("driven.html", (self.directory / "page.html").read_text() + DRIVER.replace("STEPS", steps))
        dom = subprocess.run(
            [BROWSER, "--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update",
             f"--user-data-dir={self.directory}/profile", "--virtual-time-budget=10000", "--dump-dom",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), page.as_uri()],
            capture_output=True, text=True, timeout=120, check=True).stdout
        seen = json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", dom)[1]))
        self.assertNotIn("error", seen)
        return seen

    def test_from_the_fabric_to_a_pod_a_switch_and_a_port(self):
        fabric = self.generate("clos:3x4x2x2,trunk=2,rails=2,slow=1,seed=3")
        [slow] = self.json("shape", fabric)["slow_links"]
        seen = self.explore(fabric, """
            seen.cards = all(".cards a").map(card => card.firstChild.textContent);
            await click(".cards a");
            [seen.names, seen.cells] = [texts(".matrix th a"), texts(".matrix td a")];
            await click(".matrix > tr:nth-child(3) td:last-child a");
            [seen.title, seen.port] = [texts("h1"), texts(".chosen td")];
            await click("header a[href='#faults']");
            seen.faults = texts("main a");
            type("NODE0003");
            seen.found = texts("main a");
            await click("main a");
            seen.host = texts(".chosen td")[1];""")
        self.assertEqual(seen["cards"], ["Pod 1", "Pod 2", "Pod 3", "Plane 1", "Plane 2"])
        self.assertEqual((seen["names"], seen["cells"]), (["S12", "S13", "S0", "S1", "S2", "S3"], ["2"] * 8))
        [cable] = [cable for cable in self.json("route", fabric)["cables"] if ("S1", 5) == (cable["from"]["name"], cable["from"]["port"])]
        self.assertEqual((seen["title"], seen["port"][:2], seen["port"][5:7]),
                         (["S1"], ["5", "S13[3]"], [f"{cable[key]:.0f}" for key in ("flows", "flows_back")]))
        self.assertEqual(seen["faults"], [f"{slow[end]['name']}[{slow[end]['port']}]" for end in ("from", "to")])
        self.assertEqual((seen["found"], seen["host"]), (["S2[1]", "S3[1]"], "node0003 mlx5_0[1]"))

    def test_names_stay_text_and_the_page_needs_no_other_file(self):
        text = self.generate("torus:3x3,cut=1").read_text()
        fabric = self.write("<b>.net", re.sub(r'(Switch.*"S0"|Hca.*"H1_0")', rf'\1 # "{HOSTILE}"', text))
        seen = self.explore(fabric, """
            [seen.names, seen.missing] = [texts(".matrix thead a"), all(".matrix .missing").length];
            type("<img");
            seen.found = texts("td:first-child");
            [seen.elements, seen.title] = [all("img, b, [src], link").length, document.title];""")
        self.assertEqual(sum(name.startswith(HOSTILE) for name in seen["names"]), 1)
        self.assertEqual([name[:len(HOSTILE)] for name in seen["found"]], [HOSTILE] * 2)
        self.assert_has(seen, missing=2, elements=0, title=str(fabric))


if __name__ == "__main__":
    if not BROWSER:
        print("not installed: chromium-headless-shell")
        sys.exit(77)
    unittest.main(verbosity=2)
