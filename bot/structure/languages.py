"""The languages that Keeneye knows, with their tree-sitter queries. docs/architecture.md says how to add one.

A grammar's query says what its nodes are, with these captures:

- `@function`, `@method`, `@type`, `@constant`, `@field`: a definition, with its `@name` and perhaps its `@owner`
- `@scope`: a block whose definitions belong to the type that `@name` names
- `@import`: an import statement, with its `@module`
- `@branch`: control flow that nests; `@step`: a condition that does not
- `@comment`; `@text`: the inside of a string; `@preamble`: what belongs to the definition below it
"""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Grammar:
    module: str
    query: str
    loader: str = "language"
    divisible: bool = False
    """A top-level declaration parses the same with or without those above it."""


@dataclass(frozen=True, eq=False)
class Language:
    family: str
    """Code can refer to code of the same family."""
    suffixes: str
    grammar: Grammar | None = None
    """Without one, files are read line by line."""
    comment_marks: tuple[str, ...] = ("//", "/*")
    folder_scope: bool = False
    """Files in one folder see each other's names with no import."""
    imports_folders: bool = False
    """An import names a folder, and brings only its capitalised names, written with the folder's name in front."""
    open_scope: bool = False
    """A file can use a name from elsewhere that none of its imports spells out."""
    implicit_self: bool = False
    """A method calls its siblings by their bare names."""


_PYTHON = """
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type
(module (expression_statement (assignment left: (identifier) @name) @constant))
(type_alias_statement left: (type (identifier) @name)) @type
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @field)))
(import_statement name: (dotted_name) @module) @import
(import_statement name: (aliased_import name: (_) @module)) @import
(import_from_statement module_name: (_) @module) @import
(future_import_statement "__future__" @module) @import
[(if_statement) (for_statement) (while_statement) (except_clause) (match_statement) (conditional_expression)] @branch
[(elif_clause) (boolean_operator) (if_clause)] @step
(comment) @comment
(expression_statement . (string) @comment .)
(string_content) @text
(decorator) @preamble
"""

_ECMASCRIPT = """
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)]) @function
(call_expression
  function: (identifier) @test arguments: (arguments . (string) @name) (#any-of? @test "it" "test")) @function
(method_definition name: (_) @name) @method
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(class_declaration name: (_) @name) @type
(program (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(program (variable_declaration (variable_declarator name: (identifier) @name) @constant))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(import_statement source: (_) @module) @import
(export_statement source: (_) @module) @import
(call_expression function: (identifier) @load arguments: (arguments . (string) @module) (#eq? @load "require")) @import
[(if_statement) (for_statement) (for_in_statement) (while_statement) (do_statement) (switch_statement)
 (catch_clause) (ternary_expression)] @branch
["&&" "||"] @step
(comment) @comment
[(string_fragment) (regex_pattern)] @text
(decorator) @preamble
"""

_JAVASCRIPT = f"""{_ECMASCRIPT}
(field_definition property: (_) @name value: (arrow_function)) @method
(field_definition property: (_) @name) @field
"""

_TYPESCRIPT = f"""{_ECMASCRIPT}
(function_signature name: (_) @name) @function
(method_signature name: (_) @name) @method
(abstract_method_signature name: (_) @name) @method
(public_field_definition name: (_) @name value: (arrow_function)) @method
(public_field_definition name: (_) @name) @field
(interface_body (property_signature name: (_) @name) @field)
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(import_statement (import_require_clause source: (_) @module)) @import
"""

_GO = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @method
(method_elem name: (_) @name) @method
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @constant
(field_declaration name: (field_identifier) @name) @field
(import_spec path: (_) @module) @import
[(if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (select_statement)] @branch
["&&" "||"] @step
(comment) @comment
[(interpreted_string_literal) (raw_string_literal)] @text
"""

_RUST = """
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(field_declaration name: (_) @name) @field
(enum_variant name: (_) @name) @field
(impl_item type: (_) @name) @scope
(use_declaration argument: (_) @module) @import
(extern_crate_declaration name: (_) @module) @import
[(if_expression) (for_expression) (while_expression) (loop_expression) (match_expression)] @branch
(binary_expression operator: ["&&" "||"] @step)
[(line_comment) (block_comment)] @comment
(string_content) @text
(attribute_item) @preamble
"""

_JAVA = """
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(annotation_type_declaration name: (_) @name) @type
(field_declaration declarator: (variable_declarator name: (_) @name)) @field
(constant_declaration declarator: (variable_declarator name: (_) @name)) @field
(enum_constant name: (_) @name) @field
(import_declaration [(scoped_identifier) (identifier)] @module) @import
[(if_statement) (for_statement) (enhanced_for_statement) (while_statement) (do_statement) (switch_expression)
 (catch_clause) (ternary_expression)] @branch
["&&" "||"] @step
[(line_comment) (block_comment)] @comment
[(string_fragment) (multiline_string_fragment)] @text
"""

_C = """
(function_definition declarator: (_) @name) @function
(struct_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(type_definition declarator: (_) @name) @type
(preproc_function_def name: (_) @name) @function
(preproc_def name: (_) @name) @constant
(enumerator name: (_) @name) @constant
(declaration declarator: (init_declarator declarator: (_) @name)) @constant
(field_declaration declarator: (_) @name) @field
(preproc_include path: (_) @module) @import
[(if_statement) (for_statement) (while_statement) (do_statement) (switch_statement) (conditional_expression)] @branch
(binary_expression operator: ["&&" "||"] @step)
(comment) @comment
(string_content) @text
"""

_CPP = f"""{_C}
(class_specifier name: (_) @name body: (_)) @type
(alias_declaration name: (_) @name) @type
[(for_range_loop) (catch_clause)] @branch
(raw_string_content) @text
(template_parameter_list) @preamble
"""

_C_SHARP = """
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(property_declaration name: (_) @name) @method
(local_function_statement name: (_) @name) @function
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(struct_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @field
(enum_member_declaration name: (_) @name) @field
(using_directive (_) @module .) @import
[(if_statement) (for_statement) (foreach_statement) (while_statement) (do_statement) (switch_statement)
 (switch_expression) (catch_clause) (conditional_expression)] @branch
["&&" "||"] @step
[(comment) (documentation_comment)] @comment
[(string_literal_content) (verbatim_string_literal) (raw_string_content)] @text
"""

_RUBY = """
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: (_) @name) @type
(module name: (_) @name) @type
(assignment left: (constant) @name) @constant
(call !receiver method: (identifier) @load arguments: (argument_list . (string) @module)
  (#any-of? @load "require" "require_relative")) @import
[(if) (unless) (while) (until) (for) (case) (case_match) (rescue) (conditional)] @branch
[(elsif) (if_modifier) (unless_modifier) (while_modifier) (until_modifier) "&&" "||" "and" "or"] @step
(comment) @comment
[(string_content) (heredoc_content)] @text
"""

_PHP = """
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(trait_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(const_element . (name) @name) @constant
(property_element (variable_name (name) @name)) @field
(namespace_use_declaration (namespace_use_clause . (_) @module)) @import
(namespace_use_declaration (namespace_name) @module) @import
[(require_expression (_) @module) (require_once_expression (_) @module)
 (include_expression (_) @module) (include_once_expression (_) @module)] @import
[(if_statement) (for_statement) (foreach_statement) (while_statement) (do_statement) (switch_statement)
 (match_expression) (catch_clause) (conditional_expression)] @branch
[(else_if_clause) "&&" "||"] @step
(comment) @comment
(string_content) @text
"""

_HASH = ("#",)
_DASHES = ("--",)

LANGUAGES = (
    Language("python", ".py .pyi .pyw .ipynb", Grammar("tree_sitter_python", _PYTHON), _HASH),
    Language("javascript", ".js .jsx .mjs .cjs", Grammar("tree_sitter_javascript", _JAVASCRIPT, divisible=True)),
    Language(
        "javascript",
        ".ts .mts .cts",
        Grammar("tree_sitter_typescript", _TYPESCRIPT, "language_typescript", divisible=True),
    ),
    Language("javascript", ".tsx", Grammar("tree_sitter_typescript", _TYPESCRIPT, "language_tsx", divisible=True)),
    Language("go", ".go", Grammar("tree_sitter_go", _GO, divisible=True), folder_scope=True, imports_folders=True),
    Language("rust", ".rs", Grammar("tree_sitter_rust", _RUST, divisible=True)),
    Language("jvm", ".java", Grammar("tree_sitter_java", _JAVA), folder_scope=True, implicit_self=True),
    Language("c", ".c", Grammar("tree_sitter_c", _C), open_scope=True),
    # A .h file may be C or C++, and the C++ grammar reads both.
    Language(
        "c", ".h .cc .cpp .cxx .hh .hpp .hxx", Grammar("tree_sitter_cpp", _CPP), open_scope=True, implicit_self=True
    ),
    Language(
        "dotnet",
        ".cs",
        Grammar("tree_sitter_c_sharp", _C_SHARP),
        folder_scope=True,
        open_scope=True,
        implicit_self=True,
    ),
    Language("ruby", ".rb .rake", Grammar("tree_sitter_ruby", _RUBY), _HASH, open_scope=True, implicit_self=True),
    Language("php", ".php", Grammar("tree_sitter_php", _PHP, "language_php"), ("//", "/*", "# "), open_scope=True),
    Language("javascript", ".vue .svelte .astro"),
    Language("jvm", ".kt .kts .scala .groovy", folder_scope=True, implicit_self=True),
    Language("c", ".m .mm .cu", open_scope=True),
    Language("dotnet", ".fs", open_scope=True),
    Language("swift", ".swift", open_scope=True, implicit_self=True),
    Language("dart", ".dart", open_scope=True, implicit_self=True),
    Language("zig", ".zig"),
    Language("solidity", ".sol", open_scope=True, implicit_self=True),
    Language("protobuf", ".proto", open_scope=True),
    Language("shell", ".sh .bash .zsh .fish", comment_marks=_HASH, open_scope=True),
    Language("powershell", ".ps1 .psm1", comment_marks=_HASH, open_scope=True),
    Language("perl", ".pl .pm", comment_marks=_HASH, open_scope=True),
    Language("elixir", ".ex .exs", comment_marks=_HASH, open_scope=True, implicit_self=True),
    Language("erlang", ".erl .hrl", comment_marks=("%",), open_scope=True),
    Language("julia", ".jl", comment_marks=_HASH, open_scope=True),
    Language("r", ".r", comment_marks=_HASH, open_scope=True),
    Language("terraform", ".tf", comment_marks=("#", "//", "/*"), folder_scope=True),
    Language("lua", ".lua", comment_marks=_DASHES, open_scope=True),
    Language("haskell", ".hs .elm", comment_marks=_DASHES, open_scope=True),
    Language("sql", ".sql", comment_marks=("--", "/*"), open_scope=True),
    Language("clojure", ".clj .cljs .cljc", comment_marks=(";",), open_scope=True),
    Language("ocaml", ".ml .mli", comment_marks=(), open_scope=True),
)

UNKNOWN = Language("", "", comment_marks=("#", "//", "/*"), open_scope=True)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(path: str) -> Language:
    return _BY_SUFFIX.get(suffix_of(path), UNKNOWN)


def suffix_of(path: str) -> str:
    _, dot, ending = path.rpartition("/")[2].rpartition(".")
    return dot + ending.lower() if dot else ""
