"""Whatever the client, the server and a person do, in whatever order, the gate keeps its three promises."""

from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from mcpinspect.contracts.contract import INSTRUCTIONS, instructions_definition
from mcpinspect.contracts.pins import Pin
from tests.proxy.scene import Scene, line, pinned
from tests.support.rig import tool

NAMES = st.sampled_from("abc")
TEXTS = st.sampled_from([*"abc", INSTRUCTIONS])
VERSIONS = st.sampled_from([0, 1, 2, 3, None])


def mark(name, version):
    return f"text-{name}-{version}"


def definition(name, version):
    """Versions 0 and 1 differ compatibly, 2 in meaning, and 3 breaks."""
    if version is None:
        return None
    if name == INSTRUCTIONS:
        return instructions_definition(mark(name, version))
    parameters = {"x": "string"} if version < 3 else {"y": "string"}
    if version == 1:
        return tool(name, mark(name, 0), x="string", z={"type": "string", "description": mark(name, 1)})
    return tool(name, mark(name, version), **parameters)


class Conversation(RuleBasedStateMachine):
    @initialize(modern=st.booleans(), page_size=st.sampled_from([1, 9]), repair=st.booleans())
    def begin(self, modern, page_size, repair):
        self.offered = {name: definition(name, 0) for name in "ab"}
        self.scene = Scene(modern, self.offered.values(), pinned(*self.offered.values()), repair=repair, timeout=1e9)
        self.scene.page_size = page_size
        self.reviewed = {mark(name, 0) for name in "ab"}
        self.calls, self.cancelled, self.judged = {}, set(), 0
        # Each list request that the server has answered, with its page.
        self.served = []

    @rule(names=st.lists(NAMES, min_size=1, max_size=3), argument=st.sampled_from("xy"))
    def call(self, names, argument):
        calls = [self.scene.call_of(name, **{argument: "v"}) for name in names]
        self.calls |= {call["id"]: len(self.scene.server_got) for call in calls}
        self.scene.from_client(calls if len(calls) > 1 else calls[0])

    @rule(method=st.sampled_from(["tools/list", "hello"]))
    def ask(self, method):
        hello = "server/discover" if self.scene.modern else "initialize"
        self.scene.from_client(self.scene.request(hello if method == "hello" else method))

    @precondition(lambda self: self.calls)
    @rule(back=st.integers(1, 3))
    def cancel(self, back):
        id = list(self.calls)[-back:][0]
        if not self.outcomes()[id]:
            self.cancelled.add(id)
        self.scene.cancel(id)

    @precondition(lambda self: self.scene.inbox)
    @rule(places=st.lists(st.integers(0, 3), min_size=1, max_size=6))
    def serve(self, places):
        scene = self.scene
        for place in places:
            if scene.inbox:
                scene.inbox.insert(0, scene.inbox.pop(place % len(scene.inbox)))
                self.serve_first()

    def serve_first(self):
        scene, request = self.scene, self.scene.inbox[0]
        if request["method"] == "tools/list":
            start = int(request.get("params", {}).get("cursor", 0))
            self.served.append((request, scene.tools[start : start + scene.page_size]))
        scene.serve_one()
        self.judge_sent_calls()

    @rule(name=TEXTS, version=VERSIONS)
    def deploy(self, name, version):
        if name == INSTRUCTIONS:
            self.scene.instructions = None if version is None else mark(name, version)
        else:
            self.offered[name] = definition(name, version)
            self.scene.tools = [tool for tool in self.offered.values() if tool]

    @rule(name=TEXTS, version=VERSIONS, accept=st.booleans(), what_is_offered=st.booleans())
    def decide(self, name, version, accept, what_is_offered):
        chosen = self.offered.get(name) if what_is_offered else definition(name, version)
        (self.scene.lock.accept if accept else self.scene.lock.reject)(name, chosen and Pin.of(chosen))
        if accept:
            self.reviewed |= {mark(name, v) for v in range(4) if mark(name, v).encode() in line(chosen)}
        self.scene.reread()

    @rule(seconds=st.sampled_from([0.1, 11, 46]), watched=st.booleans())
    def wait(self, seconds, watched):
        self.scene.watched = watched
        self.scene.wait(seconds)

    def outcomes(self):
        refused = [m["id"] for m in self.scene.client_got if m.get("result", {}).get("isError")]
        return Counter(refused + [call["id"] for call in self.scene.sent()])

    @invariant()
    def judge_sent_calls(self):
        """A call is sent only after a list asked for since it came, and only if that list agrees with the pin."""
        got = self.scene.server_got
        for call in (message for message in got[self.judged :] if message["method"] == "tools/call"):
            own = [(request, tools) for request, tools in self.served if isinstance(request["id"], str)]
            own.sort(key=lambda page: got.index(page[0]))
            first_page = max(i for i, (request, _) in enumerate(own) if "cursor" not in request.get("params", {}))
            assert got.index(own[first_page][0]) >= self.calls[call["id"]]
            name = call["params"]["name"]
            listed = {tool["name"]: tool for _, tools in own[first_page:] for tool in tools}
            assert listed.get(name) == self.scene.lock.definitions().get(name)
        self.judged = len(got)

    @invariant()
    def no_call_has_two_outcomes(self):
        assert all(count == 1 and id not in self.cancelled for id, count in self.outcomes().items())

    @invariant()
    def the_client_reads_only_reviewed_text(self):
        received = b"".join(self.scene.client_bytes).decode()
        marks = {mark(name, version) for name in [*"abc", INSTRUCTIONS] for version in range(4)}
        assert {text for text in marks if text in received} <= self.reviewed
        assert "mcpinspect-" not in received

    def teardown(self):
        if not hasattr(self, "scene"):
            return
        for _ in range(2):
            while self.scene.inbox:
                self.serve_first()
            self.scene.wait(46)
        assert self.outcomes() == Counter(self.calls.keys() - self.cancelled)
        assert not self.scene.gate.has_waiting_calls


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=min(settings().max_examples, 2000), stateful_step_count=40)
