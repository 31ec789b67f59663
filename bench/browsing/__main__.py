"""Times `iqflow view` on a large recording, and prints JSON. It needs chromium, chromedriver and
Selenium, unless --no-browser is given."""

import argparse
import json
import tempfile
from pathlib import Path

from .server import RATE, serve, time_overview, write_recording


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.browsing", description=__doc__)
    parser.add_argument("--iqflow", default="build/iqflow")
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--device", default="auto")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--no-browser", action="store_true", help="time the server's overview")
    kinds.add_argument("--listen-to", nargs=argparse.REMAINDER, help="a recording and its flags")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_recording(path := Path(folder, "large.cs16"), given.gigabytes)
        duration_s = path.stat().st_size / 4 / RATE
        view = given.iqflow, str(path), f"--rate={RATE}", f"--device={given.device}"
        if given.no_browser:
            for _ in range(3):
                with serve(*view) as server:
                    print(json.dumps(time_overview(server, duration_s)), flush=True)
            return
        from . import page

        with page.chromium() as browser:
            with serve(*view) as server:
                found = page.time_browsing(browser, server, duration_s)
            if given.listen_to:
                with serve(given.iqflow, *given.listen_to) as server:
                    found["sound_s"] = page.time_sound(browser, server)
        print(json.dumps(found))


if __name__ == "__main__":
    main()
