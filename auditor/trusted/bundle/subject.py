"""What the report says of the models and the table."""

from auditor.trusted.bundle.case import ResolvedCase
from auditor.trusted.bundle.records import Record
from auditor.trusted.cells import Variable
from auditor.trusted.reading import listed, need, typed
from auditor.trusted.space import Space

Codes = dict[str, str]  # the reason code of each variable that has one


def confirm_subject(report: Record, case: ResolvedCase) -> Codes:
    """The audited model's reason codes, once the report is known to describe the case's models and table."""
    report.confirm(name=case.stated["name"], redacted=case.stated["redacted"], domain=case.spaces["model"].domain)
    report.pass_over("treeproof", "build", "solver", "parity")
    confirm_table(report, case)
    if "previous" in case.spaces:
        previous = report.part("previous", "in report.json, the previous model")
        previous.pass_over("parity", "compared", "compared_rules")
        confirm_model(previous, case, "previous")
    else:
        report.confirm(previous=None)
    return confirm_model(report.part("model", "in report.json, the model"), case, "model")


def confirm_table(report: Record, case: ResolvedCase) -> None:
    if case.is_first_release:
        report.pass_over("data")
    elif case.table is None:
        report.confirm(data=None)
    else:
        data = report.part("data", "in report.json, the table")
        data.confirm(**{key: case.stated["data"][key] for key in ("file", "file_sha256", "table_rows", "id")})
        data.confirm(rows=len(case.table.numbers))
        data.pass_over("notes", "outside", "agreement", "warnings")


def confirm_model(stated: Record, case: ResolvedCase, role: str) -> Codes:
    space = case.spaces[role]
    model = space.model(0)
    stated.confirm(
        sha256=model.digest,
        source=model.source,
        trees=len(model.trees),
        nodes=sum(len(tree.nodes) for tree in model.trees),
        outputs=[output.name for output in model.outputs],
        classes=model.classes,
        link=model.link.name,
        sum_precision=model.precision,
        allowances=[space.in_score_units(space.delta(0, output)) for output in range(len(model.outputs))],
    )
    stated.pass_over("rules", "unused")  # the domain in words, as is each feature's `domain`
    features = listed(stated.parts("features"), len(space.variables))
    codes = {}
    for feature, variable in zip(features, space.variables):
        confirm_feature(feature, space, variable)
        if feature.take("code") is not None:
            codes[variable.name] = typed(feature["code"], str)
    if case.is_first_release:
        stated.pass_over("file", "file_sha256")
    else:
        stated.confirm(**case.stated["sources"][role])
        need(codes == case.stated["codes"][role], f"{stated.what} has the wrong `code`")
    return codes


def confirm_feature(stated: Record, space: Space, variable: Variable) -> None:
    stated.pass_over("domain")
    if variable.one_hot:
        stated.confirm(name=variable.name, type="categorical", precision=None)
    elif variable.name not in space.model(0).features:  # only formulas and rules read it
        stated.confirm(name=variable.name, type="numeric", precision="float64")
    else:
        feature = space.model(0).features[variable.name]
        stated.confirm(name=variable.name, type=feature.type, precision=feature.precision)
