"""Reports as Chromium lays them out, on a phone and on a desk."""

import html
import json
import re
import shutil
import subprocess

import pytest
from report_pages import awkward_signature, awkward_study, long_names, planted, study, sweep

from gpufs.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-sandbox"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", "--dump-dom"),
]

# The report allows no script, so a page around it does the measuring.
PROBE = """
<script>
function measure(frame) {
  const page = frame.contentDocument, clashes = [], cut = [], sizes = [];
  page.querySelectorAll("details").forEach(fold => fold.open = true);
  for (const svg of page.querySelectorAll("svg")) {
    const edge = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent.trim());
    const boxes = texts.map(text => text.getBoundingClientRect());
    boxes.forEach((a, i) => {
      sizes.push(parseFloat(getComputedStyle(texts[i]).fontSize) * svg.getScreenCTM().a);
      if (Math.max(edge.left - a.left, a.right - edge.right, edge.top - a.top,
                   a.bottom - edge.bottom) > 1) cut.push(texts[i].textContent);
      boxes.slice(0, i).forEach((b, j) => {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 1 && down > 3) clashes.push([texts[i].textContent, texts[j].textContent]);
      });
    });
  }
  return {
    clashes, cut, smallest: Math.min(...sizes), figures: page.querySelectorAll("svg").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: frame.contentWindow.performance.getEntriesByType("resource").map(r => r.name),
  };
}
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(measure);
  console.log("measured");
  document.body.textContent = JSON.stringify(found);
};
</script>
"""


def fourteen_sets():
    sets = [planted(f"set_{i}_noise10", seed=i) for i in range(14)]
    return study(
        sets, selectors=["fcbf", "cfs", "relieff", "gain_ratio"], k="matched", classifiers=["nb"],
        protocols=["part", "all"], paper="all_vs_part",
    )  # fmt: skip


@pytest.mark.parametrize(
    "results", [awkward_study, fourteen_sets, awkward_signature, sweep, long_names]
)
def test_the_report_is_quiet_and_legible(results, tmp_path):
    results = results()
    write_report(tmp_path, results.shown, results.record)
    report = html.escape((tmp_path / "report.html").read_text(encoding="utf-8"))
    frames = "".join(f'<iframe width={width} srcdoc="{report}"></iframe>' for width in (375, 1280))
    probe = tmp_path / "probe.html"
    probe.write_text(f"<!doctype html><meta charset=utf-8>{PROBE}{frames}", encoding="utf-8")

    done = subprocess.run(
        [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()],
        capture_output=True, encoding="utf-8", check=True, timeout=300,
    )  # fmt: skip

    assert re.findall(r'CONSOLE.*?\] "(.*)", source', done.stderr) == ["measured"]
    phone, desk = json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout)[1]))
    for found in (phone, desk):
        assert found["figures"] == len(list(tmp_path.glob("figures/*.svg")))
        assert found["requests"] == []
        assert found["clashes"] == []
        assert found["cut"] == []
        assert found["overflow"] == 0
        assert found["smallest"] >= 10
