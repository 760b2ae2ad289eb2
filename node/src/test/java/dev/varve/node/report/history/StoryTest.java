package dev.varve.node.report.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import dev.varve.proto.operations.Fault;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StoryTest {
    private static HistoryEvent.Builder at(long atMs, int term) {
        return HistoryEvent.newBuilder().setAtMs(atMs).setTerm(term).setPartition(PartitionRef.getDefaultInstance());
    }

    private static NodeHistory node(int id, long clockAheadMs, HistoryEvent.Builder... events) {
        return NodeHistory.newBuilder()
                .setNodeId(id)
                .setClockAheadMs(clockAheadMs)
                .addAllEvents(Stream.of(events).map(HistoryEvent.Builder::build).toList())
                .build();
    }

    private static HistoryEvent.Builder truncation(long answered) {
        return at(9, 1).setTruncated(HistoryEvent.Truncated.newBuilder()
                .setFromOffset(5)
                .setToOffset(8)
                .setLeader(2)
                .setAnsweredRecords(answered));
    }

    private static String lastOf(HistoryEvent.Builder... events) {
        List<Story.Entry> entries =
                Story.of("orders", List.of(node(1, 0, events))).entries();
        return entries.get(entries.size() - 1).text();
    }

    @Test
    void onlyALeaderThatHasNotRestartedSaysHowManyLostRecordsItHadAcknowledged() {
        HistoryEvent.Builder won = at(1, 0).setWon(HistoryEvent.Won.getDefaultInstance());
        HistoryEvent.Builder answered = at(2, 0).setAnsweredEarly(true);
        HistoryEvent.Builder opened = at(3, 0).setOpened(HistoryEvent.Opened.getDefaultInstance());

        assertThat(lastOf(truncation(0)))
                .isEqualTo(
                        "Loses 3 records, offsets 5 to 7 of epoch 0, because no majority had them when node 2 began to lead epoch 1.");
        assertThat(lastOf(won, answered, truncation(2))).endsWith("It had acknowledged 2 of them with acks=1 or 0.");
        assertThat(lastOf(won, opened, truncation(0))).endsWith("It had acknowledged none.");
        assertThat(lastOf(won, answered, opened, truncation(0)))
                .endsWith("it may have acknowledged some before it stopped.");
    }

    @Test
    void replicasThatDoTheSameShareAnEntryWhateverTheirClocksSay() {
        HistoryEvent.Rolled rolled =
                HistoryEvent.Rolled.newBuilder().setToOffset(10).build();

        Story story = Story.of(
                "orders",
                List.of(
                        node(1, 0, at(100, 0).setRolled(rolled), at(200, 0).setInDoubt(true)),
                        node(2, 60_000, at(60_150, 0).setRolled(rolled)),
                        NodeHistory.newBuilder()
                                .setNodeId(3)
                                .setProblem("cannot be reached")
                                .build()));

        assertThat(story.entries())
                .extracting(Story.Entry::kind, Story.Entry::nodes)
                .containsExactly(tuple(Story.Kind.ROLL, List.of(1, 2)), tuple(Story.Kind.DOUBT, List.of(1)));
        assertThat(story.silentNodes()).containsExactly(3);
    }

    @Test
    void theTwoDirectionsOfACutAreOneEntryAndASingleOneKeepsItsDirection() {
        Fault.Builder cut = Fault.newBuilder().setKind(Fault.Kind.CUT);
        Story story = Story.of(
                "orders",
                List.of(
                        node(
                                1,
                                0,
                                HistoryEvent.newBuilder()
                                        .setFaultInjected(
                                                cut.setNodeId(1).setPeerId(2).build()),
                                HistoryEvent.newBuilder()
                                        .setAtMs(5)
                                        .setFaultInjected(cut.setPeerId(3).build())),
                        node(
                                2,
                                0,
                                HistoryEvent.newBuilder()
                                        .setAtMs(9)
                                        .setFaultInjected(
                                                cut.setNodeId(2).setPeerId(1).build()))));

        assertThat(story.entries())
                .extracting(Story.Entry::text)
                .containsExactly(
                        "Injected: traffic between nodes 1 and 2 is cut.",
                        "Injected: traffic from node 1 to node 3 is cut.");
    }
}
