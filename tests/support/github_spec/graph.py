"""Checks GraphQL documents, variables and replies against GitHub's schema."""

from functools import cache, lru_cache
from typing import Any

import graphql

from tests.support.github_spec import packages

_TEXT_SCALARS = {"String", "ID", "URI", "DateTime", "GitObjectID", "GitRefname", "HTML"}
_PYTHON_TYPES = {
    "Int": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
    **dict.fromkeys(_TEXT_SCALARS, (str,)),
}


def check_request(body: Any) -> list[str]:
    if not isinstance(body, dict) or not isinstance(body.get("query"), str):
        return ["the body needs a `query`"]
    if unknown := body.keys() - {"query", "variables", "operationName"}:
        return [f"/{name}: unknown field" for name in sorted(unknown)]
    document, problems = _parse(body["query"])
    if document is None or problems:
        return list(problems)
    operation = graphql.get_operation_ast(document, body.get("operationName"))
    if operation is None:
        return ["`operationName` picks no operation"]
    variables = body.get("variables") or {}
    if not isinstance(variables, dict):
        return ["`variables` is not an object"]
    definitions = operation.variable_definitions or ()
    declared = {definition.variable.name.value for definition in definitions}
    coerced = graphql.get_variable_values(_schema(), definitions, variables)
    return [
        *(f"variable ${name} is not declared" for name in variables if name not in declared),
        *(error.message for error in (coerced if isinstance(coerced, list) else ())),
    ]


def check_envelope(body: Any) -> list[str]:
    if not isinstance(body, dict):
        return ["the body is not an object"]
    if "errors" not in body:
        return [] if isinstance(body.get("data"), dict) else ["there is neither data nor an error"]
    errors = body["errors"]
    if not isinstance(errors, list) or not errors:
        return ["/errors: not a list of errors"]
    return [
        f"/errors/{index}: has no message"
        for index, error in enumerate(errors)
        if not isinstance(error, dict) or not isinstance(error.get("message"), str)
    ]


def check_data(request: dict[str, Any], data: Any) -> list[str]:
    """Runs a valid request over the reply's own data. Data that fits comes out unchanged."""
    document, _ = _parse(request["query"])
    result = graphql.execute_sync(
        _schema(),
        document,
        root_value=data,
        variable_values=request.get("variables"),
        operation_name=request.get("operationName"),
        field_resolver=_field,
        type_resolver=_concrete_type,
    )
    if result.errors:
        return [f"/data/{'/'.join(map(str, e.path or ()))}: {e.message}" for e in result.errors]
    return _unselected(data, result.data, "/data")


@cache
def _schema() -> graphql.GraphQLSchema:
    introspection = packages.load("graphql-schema/schema.json")
    # The schema deprecates some fields but not the interface fields that they implement, which
    # graphql-core would refuse. Documents are still validated in full.
    return graphql.build_client_schema(introspection, assume_valid=True)


@lru_cache(maxsize=256)
def _parse(query: str) -> tuple[graphql.DocumentNode | None, tuple[str, ...]]:
    try:
        document = graphql.parse(query)
    except graphql.GraphQLError as error:
        return None, (error.message,)
    return document, tuple(error.message for error in graphql.validate(_schema(), document))


def _field(parent: Any, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Any:
    if not isinstance(parent, dict) or info.path.key not in parent:
        raise ValueError("selected, but missing")
    value = parent[info.path.key]
    # graphql-core would turn "1" into 1 and 1 into "1".
    name = graphql.get_named_type(info.return_type).name
    for item in value if isinstance(value, list) else [value]:
        if item is not None and name in _PYTHON_TYPES and type(item) not in _PYTHON_TYPES[name]:
            raise ValueError(f"{item!r} is not of type {name}")
    if name.endswith("Connection") and not _has_page_size(info, arguments):
        raise ValueError("GitHub lists a connection only with `first` or `last`, at most 100")
    return value


def _has_page_size(info: graphql.GraphQLResolveInfo, arguments: dict[str, Any]) -> bool:
    size = arguments.get("first", arguments.get("last"))
    if size is not None:
        return 0 <= size <= 100
    selections = info.field_nodes[0].selection_set.selections
    return not any(
        getattr(s, "name", None) and s.name.value in ("nodes", "edges") for s in selections
    )


def _concrete_type(value: Any, info: graphql.GraphQLResolveInfo, abstract: Any) -> str:
    """Without `__typename`, takes the type for which the document selects exactly these fields."""
    if "__typename" in value:
        return value["__typename"]

    def distance(candidate: graphql.GraphQLObjectType) -> int:
        selected = set()
        for node in info.field_nodes:
            selected |= _selected(node.selection_set, candidate, info)
        return len(selected ^ value.keys())

    return min(info.schema.get_possible_types(abstract), key=distance).name


def _selected(
    selections: graphql.SelectionSetNode,
    candidate: graphql.GraphQLObjectType,
    info: graphql.GraphQLResolveInfo,
) -> set[str]:
    keys = set()
    for node in selections.selections:
        if isinstance(node, graphql.FieldNode):
            keys.add((node.alias or node.name).value)
            continue
        is_spread = isinstance(node, graphql.FragmentSpreadNode)
        fragment = info.fragments[node.name.value] if is_spread else node
        condition = fragment.type_condition
        on = info.schema.get_type(condition.name.value) if condition else candidate
        if graphql.is_type_sub_type_of(info.schema, candidate, on):
            keys |= _selected(fragment.selection_set, candidate, info)
    return keys


def _unselected(given: Any, selected: Any, where: str) -> list[str]:
    if isinstance(given, list) and isinstance(selected, list):
        given, selected = dict(enumerate(given)), dict(enumerate(selected))
    if not (isinstance(given, dict) and isinstance(selected, dict)):
        return [] if given == selected else [f"{where}: {given!r} should be {selected!r}"]
    problems = [f"{where}/{key}: not selected" for key in given if key not in selected]
    for key, value in selected.items():
        problems += _unselected(given.get(key), value, f"{where}/{key}")
    return problems
