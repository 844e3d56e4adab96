"""The command line. Nothing heavy is imported until a command runs."""

import ast
import importlib
import os
import sys
import textwrap
from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.memory import explaining_memory
from metacomp.core.version import __version__

COMMANDS = {
    "train": "Train and score a model, or with -m a sweep. With no arguments, a demo of a few minutes.",
    "study": "Tune methods on some seeds, test them on others, and report.",
    "report": "Tables, figures and a web page from run folders.",
    "predict": "One prediction for each line of a file or of standard input.",
    "evaluate": "Score a finished run again, or on another file. Or score another system's predictions.",
    "neighbours": "Build a neighbour cache, or show the neighbours of a sentence.",
    "augment": "Write the new examples that an augmenter, such as GECA, makes.",
    "split": "Make a compositional train, dev and test split of a file, or measure one.",
}

OPTIONS = """\
  -m, --multirun     sweep over comma-separated values, as in seed=5,6,7
  --cfg              print the config that train would use, and stop
  --config-dir DIR   also look for config groups in DIR
  --version          print metacomp's version, and stop
  COMMAND --help     the command's own settings"""


def usage() -> str:
    groups = sorted(path for path in (Path(__file__).parents[1] / "conf").iterdir() if any(path.glob("*.yaml")))

    def entry(name: str, text: str) -> str:
        return textwrap.fill(text, 110, initial_indent=f"  {name:<12}", subsequent_indent=" " * 14)

    choices = [
        entry(group.name, " ".join(sorted({path.stem for path in group.glob("*.yaml")} - {"combined"})))
        for group in groups
    ]
    return "\n".join(
        [
            "usage: metacomp [COMMAND] [-m] [group=choice ...] [key=value ...]",
            "   eg: metacomp dataset=cogs model=transformer objective=maml kernel=tree seed=5 output_dir=runs/a",
            "\nCommands (train is the default):",
            *(entry(name, text) for name, text in COMMANDS.items()),
            "\nConfig choices:",
            *choices,
            "  Metrics are chosen with evaluation.metrics=[a,b]. augment and noise also take a list, to combine.",
            "\nOptions:",
            OPTIONS,
        ]
    )


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    command = "train"
    if words and words[0] in COMMANDS:
        command, *words = words
    try:
        with explaining_memory():
            status = _run(command, words)
        sys.stdout.flush()  # So that a closed pipe shows here, and not when Python exits.
        return status
    except MetacompError as error:
        print(f"Error: {error}", file=sys.stderr)
    except BrokenPipeError:  # The reader closed the pipe, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"Error: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        return 130
    return 1


def _run(command: str, words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(usage() if command == "train" else _help_text(command))
        return 0
    if "--version" in words:
        print(f"metacomp {__version__}")
        return 0

    from metacomp.experiments.config.arguments import Arguments
    from metacomp.experiments.console import configure_logging

    configure_logging()
    arguments = Arguments.parse(words, list(COMMANDS))
    if command != "train" and (arguments.show_config or arguments.multirun):
        raise MetacompError(f"Only train takes -m and --cfg. See metacomp {command} --help.")
    return importlib.import_module(f"metacomp.experiments.commands.{command}").run(arguments) or 0


def _help_text(command: str) -> str | None:
    """The docstring of the command's module, read without importing it."""
    return ast.get_docstring(ast.parse((Path(__file__).parent / "commands" / f"{command}.py").read_bytes()))
