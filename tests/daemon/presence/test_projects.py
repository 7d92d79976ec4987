from agent_hub.daemon.presence.projects import MAX_LISTED_GONE, Projects
from agent_hub.daemon.store.database import open_database
from agent_hub.watchers.git.place import locate


async def test_only_the_last_deleted_projects_stay_listed_and_all_can_be_named(root):
    async with open_database(root / "hub.db") as db:
        projects = Projects(db, locate)
        folders = [root / f"project-{number:02}" for number in range(MAX_LISTED_GONE + 5)]
        for folder in folders:
            folder.mkdir()
            await projects.add(str(folder))
            folder.rmdir()
            projects.review()
        assert projects.listed() == list(map(str, folders[5:]))
        assert projects.require(str(folders[0])) == str(folders[0])
        folders[0].mkdir()
        projects.review()
        assert projects.listed() == list(map(str, [folders[0], *folders[5:]]))
