"""Google's parser, analyzer and evaluator, set up as BigQuery is."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from project_tools.data_types import DataType, parse_type
from project_tools.local.warehouse import googlesql, time_formats, wire
from project_tools.local.warehouse.errors import BadRows, Invalid, Rejected, TooMuch, Unsupported
from project_tools.local.warehouse.kept_answers import kept_answer
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import INGESTION_COLUMNS, PSEUDO_COLUMNS, Columns
from project_tools.local.warehouse.turns import Turns

MOST_SECONDS = 10
# What SESSION_USER() gives. The evaluator has no session.
USER = "dbt-local"
Path = tuple[str, ...]

# Where BigQuery differs from ZetaSQL with all its finished features on.
_FEATURES_ON = """ALTER_COLUMN_SET_DATA_TYPE CREATE_TABLE_CLONE DISABLE_ARRAY_MIN_AND_MAX
DISABLE_ARRAY_SUM_AND_AVG DISABLE_FLOAT32 LIKE_ANY_SOME_ALL_ARRAY"""
_FEATURES_OFF = """ALLOW_LEGACY_ROW_ACCESS_POLICY_SYNTAX
ARRAY_AGGREGATION_FUNCTIONS ARRAY_EQUALITY ARRAY_FIND_FUNCTIONS ARRAY_GREATEST_LEAST ARRAY_ORDERING
ARRAY_ZIP CAST_DIFFERENT_ARRAY_TYPES DML_RETURNING DOT_PRODUCT FIRST_AND_LAST_N FOR_UPDATE INLINE_LAMBDA_ARGUMENT
IMPLICIT_COERCION_STRING_LITERAL_TO_BYTES INSERT_ON_CONFLICT_CLAUSE JSON_ARRAY_VALUE_EXTRACTION_FUNCTIONS
JSON_TYPE_COMPARISON L1_NORM L2_NORM LATERAL_JOIN MANHATTAN_DISTANCE MULTIWAY_UNNEST NULLIFZERO_ZEROIFNULL PI_FUNCTIONS
TIMESTAMP_NANOS TIMESTAMP_PICOS TIMESTAMP_PRECISION UNNEST_AND_FLATTEN_ARRAYS UUID_TYPE"""
_NO_SUCH_FUNCTIONS = ["FN_ARRAY_INCLUDES", "FN_ARRAY_INCLUDES_ALL", "FN_ARRAY_INCLUDES_ANY", "FN_ARRAY_IS_DISTINCT"]
_LEFT_OUT = [*_NO_SUCH_FUNCTIONS, "FN_SESSION_USER"]
_INT64_ALIASES = ["bigint", "byteint", "int", "integer", "smallint", "tinyint"]
# The analyzer lacks these two. With their signature, the rest of a statement is still checked.
_MORE_FUNCTIONS = [
    {
        "name_path": [name],
        "group": "BigQuery",
        "mode": "AGGREGATE",
        "options": {
            "supports_over_clause": True,
            "window_ordering_support": "ORDER_OPTIONAL",
            "supports_window_framing": True,
        },
        "signature": [
            {
                "argument": [{"kind": "ARG_TYPE_ANY_1"}, {"kind": "ARG_TYPE_ANY_2"}],
                "return_type": {"kind": "ARG_TYPE_ANY_1"},
            }
        ],
    }
    for name in ("max_by", "min_by")
]
_INGESTION_COLUMNS = [{"name": name, "type": wire.type_message(kind)} for name, kind in INGESTION_COLUMNS.items()]
_KNOWN_TO_BIGQUERY = re.compile(
    r"(?i)Function not found: `?([\w-]+`?\.|(bag_of_words|collate|contains_substr|dlp_\w+|external_\w+|search|s2_\w+"
    r"|st_\w+|text_analyze|tf_idf)\b)|Unrecognized name: (@@|_(partition(time|date)|file_name)\b)"
    r"|(Table-valued function|Property graph|Model|Connection) not found|not a supported object type"
    r"|Statement not supported|(collation|collate|privacy|aggregation_threshold).* not (yet )?supported"
)
_EVALUATORS_OWN_LIMIT = re.compile(
    rf"(?i)Cannot generate arrays with more|exceeds max allowed|larger than|Out of memory|{time_formats.PROBLEM}"
)


class Names(NamedTuple):
    """What a statement may name. A function is its CREATE and its body's text, and a variable its type and value."""

    tables: Mapping[Path, Columns]
    functions: Mapping[Path, tuple[Node, str]]
    variables: Mapping[str, tuple[DataType, Any]]


class _Parameter(NamedTuple):
    """Of a SQL function. With no `type`, it takes any."""

    name: str
    type: Node | None = None
    is_not_aggregate: bool = False


_PATTERN = _Parameter("pattern")


class GoogleSql:
    """Each method raises Rejected where BigQuery would fail, and Unsupported where Google's code cannot tell."""

    def __init__(self, service: googlesql.Service, turns: Turns) -> None:
        self._service, self._turns = service, turns
        # A view is read again by each statement that uses it.
        self.parse, self._analyzed = lru_cache(32)(self._parse), lru_cache(256)(self._analyze)

    def _parse(self, sql: str) -> list[Node]:
        tree = self._ask("Parse", sql_statement=sql, options=self._language, allow_script=True).parsed_script
        return list(Node(tree, sql.encode()).statement_list_node.statement_list)

    def table_paths(self, statement: Node) -> set[Path]:
        found = self._ask("ExtractTableNamesFromStatement", sql_statement=str(statement), options=self._language)
        return {tuple(name.table_name_segment) for name in found.table_name}

    def analyze(self, sql: str, names: Names) -> Columns:
        """The columns of the statement's query, if it has one."""
        return self._analyzed(sql, self._catalog(names).SerializeToString(), any(names))

    def _analyze(self, sql: str, catalog: bytes, has_names: bool) -> Columns:
        options = {
            "language_options": self._language,
            "default_timezone": "UTC",
            "preserve_column_aliases": True,
            "error_message_mode": "ERROR_MESSAGE_ONE_LINE",
            "ddl_pseudo_columns": _INGESTION_COLUMNS,
        }
        given = _catalog_field(
            googlesql.messages("proto.simple_catalog").SimpleCatalogProto.FromString(catalog), has_names
        )
        answer = self._ask("Analyze", options=options, sql_statement=sql, **given)
        statement = Node(answer.resolved_statement, b"")
        found = [
            (output.name, wire.read_type(output.column.type.message)) for output in statement.output_column_list or []
        ]
        return named(found[0][1].parts if statement.is_value_table and found[0][1].kind == "struct" else found)

    def evaluate(self, sql: str, names: Names, rows: Mapping[str, Sequence[Any]], now: datetime) -> Any:
        """The query's columns, and the messages of its rows."""
        content = {
            name: {"table_data": {"row": [{"cell": _cells(row, columns)} for row in rows[name]]}}
            for (name,), columns in names.tables.items()
        }
        return self._evaluate(sql, names, now, options=self._options, table_content=content)

    def evaluate_on_arrays(self, sql: str, names: Names, rows: Mapping[str, Sequence[Any]], now: datetime) -> Any:
        """As `evaluate`, but each table is a parameter of its name. That saves building a catalog for the query."""
        declared, values = [], []
        for (name,), columns in names.tables.items():
            row_type = DataType("struct", tuple(columns.items()))
            declared.append({"name": name, "type": wire.type_message(DataType("array", (("", row_type),)))})
            elements = [{"struct_value": {"field": _cells(row, columns)}} for row in rows[name]]
            values.append({"name": name, "value": {"array_value": {"element": elements}}})
        options = self._options | {"query_parameters": declared}
        return self._evaluate(sql, names._replace(tables={}), now, options=options, params=values)

    def _evaluate(self, sql: str, names: Names, now: datetime, **fields: Any) -> Any:
        clock_ns = (now - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000
        try:
            catalog = _catalog_field(self._catalog(names), any(names))
            answer = self._call("EvaluateQuery", MOST_SECONDS, clock_ns, sql=sql, **fields, **catalog)
        except googlesql.Failure as failure:
            if failure.code == googlesql.ABORTED:
                raise TooMuch(str(failure)) from failure
            if failure.code != googlesql.OUT_OF_RANGE or _EVALUATORS_OWN_LIMIT.search(str(failure)):
                raise Unsupported(str(failure)) from failure
            raise BadRows(str(failure)) from failure
        columns = [(column.name, wire.read_type(column.type)) for column in answer.prepared.columns]
        return columns, answer.content.table_data.row

    def _call(self, name: str, *limits: Any, **fields: Any) -> Any:
        with self._turns.passed():
            return self._service.call(name, *limits, **fields)

    def _ask(self, name: str, **fields: Any) -> Any:
        """For the calls whose answer depends on nothing but `fields`."""

        def ask() -> Any:
            return self._call(name, **fields).SerializeToString()

        with_catalog = {"simple_catalog" if key == "kept_catalog" else key: value for key, value in fields.items()}
        question = name.encode() + googlesql.request_bytes(name, **with_catalog)
        try:
            return googlesql.read_response(name, kept_answer(self._service.answers_folder, question, ask))
        except googlesql.Failure as failure:
            if failure.code != googlesql.INVALID_ARGUMENT or _KNOWN_TO_BIGQUERY.search(str(failure)):
                raise Unsupported(str(failure)) from failure
            if name == "Analyze":
                raise Invalid(str(failure)) from failure
            raise Rejected(str(failure)) from failure

    def _catalog(self, names: Names) -> Any:
        root = googlesql.messages("proto.simple_catalog").SimpleCatalogProto(
            builtin_function_options={"language_options": self._language, "exclude_function_ids": _LEFT_OUT},
            named_type=[{"name": name, "type": wire.type_message(DataType("int64"))} for name in _INT64_ALIASES],
            custom_function=[
                *_MORE_FUNCTIONS,
                {"name_path": ["session_user"], **_function([], None, repr(USER))},
                *(
                    {"name_path": [name], **_function([_PATTERN], None, body)}
                    for name, body in time_formats.CHECKS.items()
                ),
            ],
        )

        def folder_of(path: Path) -> Any:
            at = root
            for name in path[:-1]:
                at = next((c for c in at.catalog if c.name.lower() == name.lower()), None) or at.catalog.add(name=name)
            return at

        for path, columns in sorted(names.tables.items()):
            if all(table.name.lower() != path[-1].lower() for table in folder_of(path).table):
                table = folder_of(path).table.add(name=path[-1])
                for name, kind in columns.items():
                    is_pseudo, typed = name in PSEUDO_COLUMNS, wire.type_message(kind)
                    table.column.add(name=name, type=typed, is_writable_column=True, is_pseudo_column=is_pseudo)
        for path, (statement, body) in names.functions.items():
            entries = statement.function_declaration.parameters.parameter_entries
            parameters = [_Parameter(entry.name.id_string, entry.type, entry.is_not_aggregate) for entry in entries]
            if all(known.name_path[0].lower() != path[-1].lower() for known in folder_of(path).custom_function):
                folder_of(path).custom_function.add(
                    name_path=path[-1:], **_function(parameters, statement.return_type, body, statement.is_aggregate)
                )
        for name, (kind, value) in names.variables.items():
            root.constant.add(name_path=[name], type=wire.type_message(kind), value=wire.value_message(value, kind))
        return root

    @cached_property
    def _language(self) -> Any:
        language = self._service.call("GetLanguageOptions", maximum_features=True)
        number = googlesql.messages("public.options").LanguageFeature.Value
        on, off = ({number(f"FEATURE_{name}") for name in names.split()} for names in (_FEATURES_ON, _FEATURES_OFF))
        features = sorted(set(language.enabled_language_features) - off | on)
        reserved = ["GRAPH_TABLE", "MATCH_RECOGNIZE", "QUALIFY"]
        return type(language)(
            product_mode="PRODUCT_EXTERNAL", enabled_language_features=features, reserved_keywords=reserved
        )

    @cached_property
    def _options(self) -> Any:
        rewrites = self._service.call("GetAnalyzerOptions").enabled_rewrites
        return {"language_options": self._language, "default_timezone": "UTC", "enabled_rewrites": rewrites}


def _cells(row: Sequence[Any], columns: Columns) -> list[dict[str, Any]]:
    return list(map(wire.value_message, row, columns.values()))


def _catalog_field(catalog: Any, has_names: bool) -> dict[str, Any]:
    """Each catalog that is sent builds all functions again. The one with nothing else can be kept."""
    return {"simple_catalog" if has_names else "kept_catalog": catalog}


def _function(
    parameters: list[_Parameter], returns: Node | None, body: str, is_aggregate: bool = False
) -> dict[str, Any]:
    """The catalog's entry for a SQL function. Google's code checks and runs the body anew for each call."""

    def typed(given: Node | None) -> dict[str, Any]:
        fixed = {"kind": "ARG_TYPE_FIXED", "type": wire.type_message(parse_type(str(given)))} if given else None
        return (fixed or {"kind": "ARG_TYPE_ARBITRARY"}) | {"num_occurrences": -1}

    arguments = [typed(p.type) | {"options": {"is_not_aggregate": p.is_not_aggregate}} for p in parameters]
    return {
        "group": "Templated_SQL_Function",
        "mode": "AGGREGATE" if is_aggregate else "SCALAR",
        "signature": [{"argument": arguments, "return_type": typed(returns)}],
        "templated_sql_function_argument_name": [parameter.name for parameter in parameters],
        "parse_resume_location": {"input": body, "byte_position": 0, "allow_resume": True},
    }


def named(columns: Sequence[tuple[str, DataType]]) -> Columns:
    """BigQuery numbers a result's unnamed and repeated columns."""
    found, seen = Columns(), Counter[str]()
    for name, data_type in columns:
        # The analyzer calls a column with no name $col1.
        key = "" if name.startswith("$") else name.lower()
        if not key:
            name = f"f{seen[key]}_"
        elif seen[key]:
            name = f"{name}_{seen[key]}"
        found[name] = data_type
        seen[key] += 1
    return found
