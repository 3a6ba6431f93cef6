from lab.install import REPOSITORY


async def test_news_of_a_suspended_installation_reaches_its_work_before_any_sweep(world):
    await world.start()
    await world.label_issue()

    world.acts.suspend_installation(REPOSITORY)
    await world.settle()

    assert await world.standing() == ("blocked", "no_access")
