from threadle.engine.digests import Digester
from threadle.graph.values import Input, Value


def test_long_texts_are_told_apart_by_any_character_and_known_again_in_another_run():
    long = "é" * 100_000
    texts = [long, long + "a", long + "b", "a" + long, long + "\ud83d", long + "\ud83e", "a"]
    values = [*map(Value, texts), Value(long, ports={"yes": "a"})]

    def digests():
        digester = Digester({}).inputs
        arriving = [digester([Input(value)], None) for value in values]
        return arriving + [digester([], value) for value in values]

    assert len(set(digests())) == 2 * len(values)
    assert digests() == digests()
