"""A drill over the triage benchmark's 1,000 buildings, through the API of a real server."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.timing import Row
from benchmarks.triage_storm import STRUCTURES, site
from tests.support.portal import running_portal, wait_for


def rows(count: int = STRUCTURES) -> list[Row]:
    with TemporaryDirectory() as folder, running_portal(Path(folder)) as portal:
        for number in range(count):
            portal.add(site(number))

        began = perf_counter()
        status, drill = portal.call("drills/", {"seed": 1, "silent_share": 0})
        assert status == 202, drill
        path, started_s = f"drills/{drill['id']}/", perf_counter() - began
        wait_for(lambda: not portal.call(path)[1]["stations"]["waiting"], 900, every_s=0.5)
        simulated_s = perf_counter() - began
        wait_for(lambda: portal.call(path)[1]["status"] == "done", 900, every_s=0.5)
        ranked_s = perf_counter() - began

        assessed = portal.call(path, method="DELETE")[1]["assessed"]
        wait_for(lambda: portal.call(path)[0] == 404, 900, every_s=0.2)
        removed_s = perf_counter() - began - ranked_s
    return [
        Row("drill_started", started_s, note=f"{count} structures; the call's answer"),
        Row("drill_simulated", simulated_s, note="every record stored"),
        Row("drill_ranked", ranked_s, note=f"{assessed} records assessed"),
        Row("drill_removed", removed_s, note="from its end"),
    ]
