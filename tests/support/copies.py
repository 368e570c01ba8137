"""More versions for a project, without the time that training takes."""

from lexloom.storage.registry import Registry


def copy_version(project):
    """Publish version 1 again as `latest`, and return the new number."""
    registry = Registry(project.store, "model")
    folder, first = registry.resolve(1)
    details = {key: value for key, value in first.items() if key != "version"} | {"fingerprint": "another"}
    version = registry.publish({name: (folder / name).local for name in first["files"]}, details)["version"]
    registry.latest.advance(version)
    return version
