from radwright.studies.splits import link_patients


def test_a_long_chain_of_links_ends_at_its_first_patient():
    patients = [f"{number:03}" for number in reversed(range(200))]
    linked = link_patients([*patients, "x"], [*patients, "other"], ["shared"] * 200 + ["own"])
    assert linked == ["patient 000"] * 200 + ["patient other"]
