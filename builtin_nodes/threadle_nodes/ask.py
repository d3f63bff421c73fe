import attrs

from threadle import (
    Look,
    NodeType,
    Problem,
    Refused,
    Setup,
    ShortForm,
    Step,
    StepError,
    config,
)


@config
class AskConfig:
    question: str
    choices: list[str] | str = attrs.field(factory=list)
    """The only answers that it takes: a list, or an expression that gives one."""
    default: str | None = None
    """The answer if you give none, and with --approve-all."""


def prepare(config: AskConfig, setup: Setup) -> AskConfig:
    if not config.question.strip():
        raise Refused(Problem.at("data.question", "it is empty; write the question"))
    choices, default = config.choices, config.default
    if isinstance(choices, str) and "{{" not in choices:
        raise Refused(Problem.at("data.choices", "must be a list, as in [small, large]"))
    if "{{" not in f"{choices}{default}" and (why := _problem(list(choices), default)):
        raise Refused(Problem.at("data.default", why))
    if default is None and setup.options.approve_all and not setup.is_rehearsal:
        setup.warn("it has no default, so it waits for an answer even if all gates are approved")
    return config


async def ask(config: AskConfig, step: Step) -> str:
    from threadle.engine.gates import answer_to

    default = None if config.default is None else step.fill(config.default)
    choices = _choices(config, step)
    if why := _problem(choices, default):
        raise StepError(why, retry=False)
    if step.is_inert and step.options.approve_all and default is None:
        return choices[0] if choices else "[dry run] an answer"
    return await answer_to(step, step.fill(config.question), choices, default)


def _choices(config: AskConfig, step: Step) -> list[str]:
    if isinstance(config.choices, list):
        return list(dict.fromkeys(map(step.fill, config.choices)))
    found = step.evaluate(config.choices)
    if not isinstance(found, list) or any(type(each) not in (str, int, float) for each in found):
        raise StepError(f"choices must be a list of texts, not {found!r:.80}", retry=False)
    return list(dict.fromkeys(map(str, found)))


def _problem(choices: list[str], default: str | None) -> str | None:
    if choices and default is not None and default not in choices:
        return f'the default "{default[:80]}" is none of the choices: {", ".join(choices)}'
    return None


NODE_TYPE = NodeType(
    "ask",
    "Asks you a question, and gives your answer.",
    AskConfig,
    ask,
    prepare,
    templates=("question", "choices", "default"),
    asks_user=True,
    look=Look("Question", "?", "Guards", card=("question",), start={"question": "What next?"}),
    short_forms=(
        ShortForm("ask", {"ask": "question", "choices": "choices", "default": "default"}),
    ),
)
