from cleo.io.inputs.argument import Argument

from threadle import Command, UsageError, flag
from threadle.shortening import one_line
from threadle_completion.candidates import candidates
from threadle_completion.scripts import SCRIPTS


class Completion(Command):
    words = (
        Argument("shell", required=False, is_list=True, description="bash, zsh or fish."),
        flag("next", "For the scripts: list what may finish the words after `--`."),
    )
    details = """\
Add the line for your shell to its start-up file:

  eval "$(threadle completion bash)"    # ~/.bashrc
  eval "$(threadle completion zsh)"     # ~/.zshrc
  threadle completion fish | source     # ~/.config/fish/config.fish"""

    def handle(self) -> None:
        words = self.argument("shell")
        if self.option("next"):
            for word, description in candidates(self, words or [""]):
                self.out.line(f"{word}\t{one_line(description, 80)}")
        elif len(words) == 1 and words[0] in SCRIPTS:
            self.out.write(SCRIPTS[words[0]])
        else:
            raise UsageError("name one shell: bash, zsh or fish. See `threadle help completion`.")
