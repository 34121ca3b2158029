"""Changes to the JSON files of a bundle."""

import json

from tests.support.cases import read


def edit(name, *keys, to):
    def change(folder):
        place = document = read(folder / name)
        for key in keys[:-1]:
            place = place[key]
        place[keys[-1]] = to(place[keys[-1]]) if callable(to) else to
        (folder / name).write_text(json.dumps(document))

    return change


def asked(check, *keys, to):
    return lambda folder: [
        edit(n, "checks", check, "asked", *keys, to=to)(folder) for n in ("case.json", "report.json")
    ]
