from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from osmosis_kit.server.exposition import Sample, family, process_families


@given(st.text('a"\\\n{},= é'))
def test_a_label_stays_text_for_prometheus(text):
    [parsed] = text_string_to_metric_families(family("rows_total", "counter", "Rows.", [Sample({"name": text}, 3)]))
    assert [(sample.labels, sample.value) for sample in parsed.samples] == [({"name": text}, 3)]


def test_the_process_is_described():
    samples = [family.samples[0] for family in text_string_to_metric_families("".join(process_families()))]
    assert len(samples) == 4
    assert all(sample.value > 0 for sample in samples)
