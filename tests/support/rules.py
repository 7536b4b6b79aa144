"""A project with a rule, for the tests of rules."""

from support.project import A

TITLE = "Read settings through env.ts"
WHY = "A missing variable must fail at start."
OLD = "const port = process.env.PORT || 80;\n"
NEW = "const key = process.env.KEY;\n"


def add_rule(project, **fields):
    """Commit some code that breaks a rule, and then the rule."""
    project.put("src/old.ts", f"start();\n{OLD}stop();\n")
    project.put("src/app.ts", "run(3);\n")
    project.put("src/frozen.ts", "frozen();\n")
    project.commit()
    rule = {
        "paths": ["src/**", "!src/env.ts"],
        "forbid": ["process.env", "import axios", "Legacy*"],
        "forbid_files": ["**/__tests__/**", "src/frozen.ts"],
    }
    project.write(
        A, TITLE, f"**Decision:** Only env.ts reads them.\n\n**Why:** {WHY}", **rule | fields
    )
    project.commit()
    return project


def blamed(project, **options):
    """The places at which `check` finds forbidden code, by default in what is staged."""
    project.git("add", "-A")
    findings = project.api.check(**options or {"staged": True})
    return [
        f"{each.file_path}:{each.line}" if each.line else each.file_path
        for each in findings
        if each.code in ("forbidden", "existing")
    ]
