"""Random workflows, and a plain interpreter that runs them one step after another."""

import json
import random
from types import SimpleNamespace as Record

from tests.engine.workflows import block, work, workflow

MISSING = object()


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


class Maker:
    """An expression is its source, the same in Python, and the steps that it names."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.steps = self.block([], [], 0)

    def chance(self, share):
        return self.random.random() < share

    def value(self, visible, loops):
        options = [
            (f"{n} | default('-')", lambda env, n=n: env.value(n, "-"), {n}) for n in visible[-4:]
        ]
        for kind, names in loops[-2:]:
            if kind == "for":
                options += [("item", lambda env: env.item, set())] * 2
                continue
            options.append(("round | string", lambda env: str(env.round), set()))
            options.append(("feedback[-9:]", lambda env: env.feedback[-9:], set()))
            options += [
                (f"previous.{n} | default('-')", lambda env, n=n: env.before(n, "-"), set())
                for n in names[-1:]
            ]
        return self.random.choice(options or [("'x'", lambda env: "x", set())])

    def condition(self, visible, loops):
        if visible and self.chance(0.3):
            name, how = self.random.choice(visible[-4:]), self.random.choice(["failed", "skipped"])
            return f"{name} is not {how}", lambda env: env.status(name) != how, {name}
        if any(kind == "repeat" for kind, _ in loops) and self.chance(0.5):
            return "round > 1", lambda env: env.round > 1, set()
        (source, value, names), rest = self.value(visible, loops), self.random.randrange(4)
        return f"({source}) | length % 4 != {rest}", lambda e: len(value(e)) % 4 != rest, names

    def block(self, visible, loops, depth):
        steps, visible = [], list(visible)
        for _ in range(self.random.randint(1 if depth else 3, 3 if depth else 5)):
            steps.append(step := self.step(steps, visible, loops, depth))
            visible += step.gives
        return steps

    def step(self, above, visible, loops, depth):
        self.count += 1
        name = f"s{self.count}"
        step = Record(name=name, members=None, gives=[name], optional=self.chance(0.2), after=None)
        step.condition = self.condition(visible, loops) if self.chance(0.2) else None
        if self.chance(0.35):
            step.after = [each.name for each in above if self.chance(0.3)]
        used = [step.condition]
        if depth < 3 and self.chance(0.4):
            step.kind = self.random.choice(["plain", "repeat", "repeat", "serial", "parallel"])
            loop = {"plain": [], "repeat": [("repeat", [])]}.get(step.kind, [("for", [])])
            step.members = self.block(visible, loops + loop, depth + 1)
            inner = [name for member in step.members for name in member.gives]
            step.count = self.random.randint(1, 3)
            step.items = self.random.choices(["a", "bb", "ccc"], k=self.random.randint(0, 3))
            has_until = step.kind == "repeat" and self.chance(0.5)
            step.until = self.condition(inner, loop) if has_until else None
            step.gives += inner if step.kind in ("plain", "repeat") else []
        else:
            if loops and loops[-1][0] == "repeat":
                loops[-1][1].append(name)
            step.value, step.edits = self.value(visible, loops), self.chance(0.4)
            step.check = self.condition(visible, loops) if self.chance(0.35) else None
            step.error = self.chance(0.2)
            used += [step.value, step.check]
        step.names = {name for each in used if each for name in each[2]}
        step.names.update(*(member.names for member in step.members or ()))
        return step


def document_of(steps):
    def nodes(step):
        keys = {"optional": step.optional}
        keys |= {"if_": step.condition[0]} if step.condition else {}
        keys |= {} if step.after is None else {"after": step.after}
        if step.members is None:
            bad = "error" if step.error else "false"
            passes = f"{{{{ 'true' if {step.check[0]} else '{bad}' }}}}" if step.check else "true"
            text = f"{step.name}({{{{ {step.value[0]} }}}})"
            return work(step.name, text, passes=passes, tree=step.edits, **keys)
        if step.kind == "repeat":
            keys |= {"repeat": step.count} | ({"until": step.until[0]} if step.until else {})
        elif step.kind != "plain":
            keys["for_"] = json.dumps(step.items)
            keys |= {"parallel": step.count} if step.kind == "parallel" else {}
        return block(step.name, *map(nodes, step.members), **keys)

    return workflow(*map(nodes, steps))


class Env(Record):
    def status(self, name):
        return self.results.get(name, ("skipped",))[0]

    def value(self, name, default):
        return self.results[name][1] if name in self.results else default

    def before(self, name, default):
        return self.previous[name][1] if name in self.previous else default

    def but(self, **changes):
        return Env(**{**vars(self), **changes})


def ended(value=MISSING, files=frozenset(), failure=None, status="passed"):
    """A failure is its report, whether it only ends a round, and what it is said to be."""
    return Record(value=value, files=files, failure=failure, status=status)


def failed(report, ends_round, files, name):
    return ended(report, files, (report, ends_round, f'node "{name}": {report}'), "failed")


def names_in(step):
    return [name for member in step.members or () for name in (member.name, *names_in(member))]


class Interpreter:
    """After a failure that ends the run it goes on with what does not wait for that step."""

    def __init__(self, steps):
        self.calls, self.short, self.seen = [], {}, set()
        env = Env(results={}, previous={}, optional=False, looping=False, items=())
        end = self.block(steps, env, frozenset())
        self.halted = end.failure is not None
        self.status = "failed" if self.halted or self.short else "done"
        self.outputs = {} if self.halted or end.value is MISSING else {"output": as_text(end.value)}

    def block(self, steps, env, files):
        done, last, failures = {}, MISSING, []
        for step in steps:
            for name in (step.name, *names_in(step)):
                env.results.pop(name, None)
        for at, step in enumerate(steps):
            named = step.names.union(step.after or ())
            waits = [s for s in steps[:at] if step.after is None or named.intersection(s.gives)]
            start = frozenset().union(files, *(done[each.name].files for each in waits))
            if any(done[each.name].failure for each in waits):
                done[step.name] = ended(files=start, failure=True)
                continue
            if step.condition and not step.condition[1](env):
                self.seen.add("skip")
                done[step.name] = ended(files=start)
                continue
            inner = env.but(optional=env.optional or step.optional)
            end = getattr(self, step.kind if step.members else "work")(step, inner, start)
            last = "" if end.value is MISSING else end.value
            env.results[step.name] = (end.status, last)
            done[step.name] = ended(files=end.files, failure=not step.optional and end.failure)
            failures += [end.failure] if done[step.name].failure else []
        files = files.union(*(each.files for each in done.values()))
        return self.together(failures, files) if failures else ended(last, files)

    def together(self, failures, files):
        report = "\n\n".join(each[0] for each in failures)
        all_soft = (report, True, f"{failures[0][2].partition(': ')[0]}: {report}")
        failure = next((each for each in failures if not each[1]), all_soft)
        return ended(failure[0], files, failure, "failed")

    def work(self, step, env, files):
        text = f"{step.name}({as_text(step.value[1](env))})"
        self.calls.append((text, sorted(files)))
        after = files | {text} if step.edits else files
        if not step.check or step.check[1](env):
            return ended(text, after)
        ends_round = not step.error and (env.optional or env.looping)
        return failed(f"{text} failed", ends_round, after if ends_round else files, step.name)

    def plain(self, step, env, files):
        return self.block(step.members, env, files)

    def repeat(self, step, env, files):
        feedback, previous = "", {}
        outer = {name: each for name, each in env.previous.items() if name not in names_in(step)}
        for number in range(1, step.count + 1):
            own = {"round": number, "feedback": feedback, "previous": outer | previous}
            end = self.block(step.members, inner := env.but(looping=True, **own), files)
            if end.failure and not end.failure[1]:
                return end
            if not end.failure and (not step.until or step.until[1](inner)):
                self.seen.add("later round" if number > 1 else "first round")
                return end
            files, feedback = end.files, end.failure[0] if end.failure else ""
            previous = {name: env.results[name] for name in names_in(step) if name in env.results}
        self.seen.add("inner loop exhausted" if env.looping else "exhausted")
        why = feedback or f"{step.until[0]} does not hold"
        report = f"{step.name} gave up after {step.count} round(s). The last: {why}"
        return failed(report, True, files, step.name)

    def each(self, step, env, index, files):
        items = (*env.items, index)
        inner = env.but(item=step.items[index], items=items, results=dict(env.results))
        return self.block(step.members, inner, files)

    def serial(self, step, env, files):
        values = []
        for index in range(len(step.items)):
            if (end := self.each(step, env, index, files)).failure:
                return end
            values.append("" if end.value is MISSING else end.value)
            files = end.files
        return ended(values, files)

    def parallel(self, step, env, files):
        self.short.pop(place := (step.name, env.items), None)
        ends = [self.each(step, env, index, files) for index in range(len(step.items))]
        bad = [
            (item, end.failure) for item, end in zip(step.items, ends, strict=True) if end.failure
        ]
        files = files.union(*(end.files for end in ends if not end.failure))
        values = ["" if end.value is MISSING else end.value for end in ends if not end.failure]
        if not bad:
            return ended(values, files)
        if env.looping and not step.optional and all(failure[1] for _, failure in bad):
            return self.together([failure for _, failure in bad], files)
        if not values:
            items = ", ".join(item for item, _ in bad)
            why = f"{len(bad)} of {len(bad)} items failed ({items}); the first at {bad[0][1][2]}"
            return failed(why, False, files, step.name)
        self.seen.add("some items failed")
        if not env.optional:
            self.short[place] = True
        return ended(values, files, status="failed")
