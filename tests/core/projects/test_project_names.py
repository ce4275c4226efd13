"""Listing, renaming and merging projects."""


def projects(machine):
    return {each["name"]: (each["sessions"], each["aliases"]) for each in machine.json("projects")["projects"]}


def fill(machine):
    for name in ("shop", "shop-old", "blog"):
        machine.capture(f"Work on the {name} checkout", "Done", cwd=f"/srv/{name}")
        machine.run("remember", f"The rule of {name}", "--project", name)


def test_merging_moves_no_note_and_reaches_other_machines(pair):
    laptop, desktop = pair
    fill(laptop)
    before = laptop.files()
    laptop.run("projects", "merge", "shop-old", "shop")
    (changed,) = [path for path, data in laptop.files().items() if before.get(path) != data]
    assert changed.startswith("projects/shop-")
    laptop.run("sync"), desktop.run("sync")
    assert projects(desktop) == {"shop": (2, ["shop-old"]), "blog": (1, [])}
    for name in ("shop", "shop-old"):
        assert len(desktop.hits("checkout", "--project", name)) == 2
        context = desktop.run("context", "--project", name).stdout
        assert "The rule of shop-old" in context and "rule of blog" not in context
    desktop.capture("More in the old folder", "Done", cwd="/srv/shop-old")
    assert projects(desktop)["shop"][0] == 3
    desktop.run("remember", "Saved while merged", "--project", "shop-old")
    desktop.run("projects", "split", "shop-old")
    assert projects(desktop) == {"shop": (1, []), "shop-old": (2, []), "blog": (1, [])}
    assert desktop.hits("merged")[0]["project"] == "shop-old"


def test_a_project_can_be_renamed_again_and_back(machine):
    fill(machine)
    machine.run("projects", "rename", "shop", "store")
    assert machine.json("remember", "New", "--project", "shop")["project"] == "store"
    machine.run("projects", "rename", "store", "Web Store")
    assert projects(machine)["Web Store"] == (1, ["shop", "store"])
    machine.run("projects", "rename", "web store", "shop")
    assert projects(machine)["shop"] == (1, ["Web Store", "store"])
    assert len(machine.notes("--project", "shop", "--kind", "memory")) == 2


def test_opposite_merges_on_two_machines_agree(pair):
    laptop, desktop = pair
    fill(laptop)
    laptop.run("sync"), desktop.run("sync")
    laptop.run("projects", "merge", "shop-old", "shop")
    desktop.run("projects", "merge", "shop", "shop-old")
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert projects(laptop) == projects(desktop) == {"shop": (2, ["shop-old"]), "blog": (1, [])}


def test_what_is_typed_on_a_projects_page_stays_and_is_found(machine):
    fill(machine)
    machine.run("projects", "merge", "shop-old", "shop")
    blog, shop = (min(machine.vault.glob(f"projects/{name}-??????.md")) for name in ("blog", "shop"))
    machine.edit(shop, "title: shop", "title: The web shop")
    machine.edit(blog, "type: project", "type: project\nowner: Quince Team")
    machine.run(
        "forget",
        *(note["id"] for note in machine.notes("--project", "blog")[::-1] if note["kind"] != "entity"),
        "--yes",
    )
    assert projects(machine)["shop"] == (2, ["shop-old"]) and machine.hits("quince")


def test_a_wrong_name_changes_nothing(machine):
    fill(machine)
    for owner in ("alice", "bob"):
        machine.run("remember", "A rule", "--project", f"example.com/{owner}/api")
    before = machine.files()
    assert "projects merge shop blog" in machine.run("projects", "rename", "shop", "Blog", code=2).stderr
    assert "no project 'shpo'" in machine.run("projects", "merge", "shpo", "shop", code=1).stderr
    assert "alice/api, example.com/bob" in machine.run("projects", "merge", "api", "shop", code=1).stderr
    machine.run("projects", "rename", "shop", " ", code=2)
    machine.run("projects", "split", "shop", code=1)
    assert machine.files() == before
