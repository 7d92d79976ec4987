from tests.agents.driver import ABSENT, Driver, Impossible, Partial


class Pi(Driver):
    name = "pi"
    busy = r"Working"
    exit_command = "/quit"

    def limits(self):
        asks = Impossible("pi asks for no permission, unless an extension of the user's does.")
        question = Impossible("pi has no tool for questions, unless an extension adds one.")
        limits = {"permission": asks, "deny": asks, "question": question}
        if self.with_setup:
            return limits
        return limits | {
            "start": Partial("pi writes nothing before its first prompt.", (ABSENT,)),
            "send": Partial("The hub does not type into a pi whose session it has only inferred."),
            "two_in_one_folder": Partial("Nothing tells which of two pi processes has a session."),
            "sigkill": Partial("Nothing tells which of two pi processes in a folder was killed."),
        }


DRIVER = Pi
