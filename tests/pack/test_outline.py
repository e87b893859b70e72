import textwrap

import pytest

from sesstree.errors import SessError
from sesstree.model import outline, relevance, selector
from sesstree.model.outline import Section


def chosen(path, source, wanted):
    lines = textwrap.dedent(source).strip("\n").split("\n")
    found = selector.select(path, wanted, len(lines), outline.sections(path, lines))
    return [(section.first, section.last) for section in found]


PYTHON = '''
    LIMIT = 3

    class Token:
        @property
        def expired(self):
            return """
    def decoy(): pass
            """

    def expired(): ...
'''
TYPESCRIPT = """
    import { a } from "a";

    /** Renews it. */
    export async function renew(
      token: string,
    ): Promise<void> {
      if (token) {
        check(token);
      }
    }
    export const check = (t) => {
      return t;
    };
    class Store {
      private async load(id: string): Promise<Token> {
        return get(id);
      }
    }
"""
GO = """
    func (s *Server) Close() error {
    \treturn nil
    }

    type Server struct {
    \tport int
    }
"""
C = """
    static int parse(const char *text);

    static int parse(const char *text)
    {
        run(text);
    }
"""
RUST = """
    impl Cache {
        #[inline]
        pub(crate) fn get<T>(&self) -> T {
            todo!()
        }
    }
"""
RUBY = """
    class User
      def self.find(id)
        id
      end
    end
"""
MARKDOWN = """
    ---
    title: Spec
    ---
    # Login
    ## Token **expiry**
    ```sh
    # not a heading
    ```
    ### Leeway
    Errors
    ------
    None.
"""


@pytest.mark.parametrize(
    ("path", "source", "wanted", "lines"),
    [
        ("a.py", PYTHON, "::LIMIT", (1, 1)),
        ("a.py", PYTHON, "::Token", (3, 8)),
        ("a.py", PYTHON, "::Token.expired", (4, 8)),
        ("a.py", PYTHON, "::Token::expired", (4, 8)),
        ("a.py", PYTHON, "::expired", (10, 10)),
        ("a.py", "def half(:\n    written\nx = 1", "::half", (1, 2)),
        ("a.ts", TYPESCRIPT, "::renew", (3, 10)),
        ("a.ts", TYPESCRIPT, "::check", (11, 13)),
        ("a.ts", TYPESCRIPT, "::load", (15, 17)),
        ("a.go", GO, "::Close", (1, 3)),
        ("a.go", GO, "::Server.Close", (1, 3)),
        ("a.go", GO, "::Server", (5, 7)),
        ("a.c", C, "::parse", (3, 6)),
        ("a.rs", RUST, "::Cache::get", (2, 5)),
        ("a.rb", RUBY, "::User.find", (2, 4)),
        ("a.md", MARKDOWN, "#token-expiry", (5, 9)),
        ("a.MD", MARKDOWN, "#Token%20Expiry", (5, 9)),
        ("a.md", MARKDOWN, "#errors", (10, 12)),
        ("a.md", MARKDOWN, "#Login", (4, 12)),
        ("a.c", C, ":3", (3, 3)),
        ("a.c", C, ":3-99", (3, 6)),
    ],
)
def test_a_selector_finds_its_lines(path, source, wanted, lines):
    assert chosen(path, source, wanted) == [lines]


@pytest.mark.parametrize("wanted", [":0", ":4-2", ":99", ":x", "#not-a-heading", "#title-spec", "::nothing"])
def test_a_selector_that_finds_nothing_is_refused(wanted):
    with pytest.raises(SessError) as refusal:
        chosen("a.md", MARKDOWN, wanted)
    assert "a.md" in refusal.value.hint


def test_a_name_may_hold_the_marks_of_a_selector():
    exists = {"C# notes.md", "C"}.__contains__
    assert selector.split("C# notes.md", exists) == ("C# notes.md", "")
    assert selector.split("C# notes.md#Why: speed", exists) == ("C# notes.md", "#Why: speed")


def test_blocks_cover_every_line_once_and_keep_short_definitions_whole():
    found = [Section(3, 9, "small"), Section(5, 6, "small.inner"), Section(10, 140, "Big")]
    blocks = outline.blocks(140, [*found, Section(20, 140, "Big.long")])
    assert [(block.first, block.last, block.name) for block in blocks] == [
        (1, 2, ""),
        (3, 9, "small"),
        (10, 19, "Big"),
        (20, 69, "Big.long"),
        (70, 119, "Big.long"),
        (120, 140, "Big.long"),
    ]


def test_relevance_sees_through_case_and_endings_and_prefers_names():
    stems = relevance.terms("Why are the refreshTokens expiring?")
    named, mentioned, unrelated = relevance.scores(
        stems, [("refresh_token.py", "def expire(): ..."), ("b.py", "# expired"), ("c.py", "why the")]
    )
    assert named > mentioned > unrelated == 0
