package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.common.NodeInfo;
import dev.varve.storage.testing.TestSeed;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Node 1 decides, and lists the bare addresses a, b and c. */
class FoundingTest {
    private static final Contact A = new Contact(Contact.ANY_NODE, "a", 9093);
    private static final Contact B = new Contact(Contact.ANY_NODE, "b", 9093);
    private static final Contact C = new Contact(Contact.ANY_NODE, "c", 9093);
    private static final List<Integer> ALL = List.of(1, 2, 3);

    private final Founding founding = new Founding(node(1), new FirstContacts(List.of(A, B, C), true, 0));

    @Test
    void simulatedNodesFoundAClusterOnlyWhenNoneCanBeHeardOf() {
        simulate(TestSeed.get(), Integer.getInteger("varve.seeds", 200));
    }

    /** The seeds are fixed, because some outcomes are too rare for every run of that many. */
    @Test
    void theSimulationReachesEveryOutcome() {
        assertThat(simulate(0, 300)).containsExactly(FoundingSimulation.Seen.values());
    }

    private static Set<FoundingSimulation.Seen> simulate(long firstSeed, int count) {
        Set<FoundingSimulation.Seen> seen = EnumSet.noneOf(FoundingSimulation.Seen.class);
        for (long seed = firstSeed; seed < firstSeed + count; seed++) {
            try {
                new FoundingSimulation(seed, seen).run();
            } catch (AssertionError e) {
                throw new AssertionError("-Dvarve.seed=%d fails: %s".formatted(seed, e.getMessage()), e);
            }
        }
        return seen;
    }

    @Test
    void itNamesThoseThatAreSilentOrHaveNotAnsweredLately() {
        answer(A, node(1), List.of());
        answer(B, node(2), ALL);
        assertThat(reasonAt(0)).startsWith("it has no answer from [c:9093];");

        answer(C, node(3), ALL);
        assertThat(founding.decide(0)).isEqualTo(new Founding.Found(List.of(node(1), node(2), node(3))));
        assertThat(reasonAt(Founding.ANSWER_VALID_MS + 1)).startsWith("it has no answer from [b:9093, c:9093];");
    }

    @Test
    void aNodeThatDoesNotFindItselfInTheListNeverFounds() {
        List<Integer> others = List.of(2, 3, 4);
        answer(A, node(2), others);
        answer(B, node(3), others);
        answer(C, node(4), others);

        assertThat(reasonAt(0)).startsWith("it is not among the nodes [2, 3, 4]");
    }

    @Test
    void twoAddressesOfOneNodeCountOnceButTwoNodesWithOneIdDoNot() {
        answer(A, node(1), List.of());
        answer(B, node(2), List.of(1, 2));
        answer(C, node(2), List.of(1, 2));
        assertThat(founding.decide(0)).isEqualTo(new Founding.Found(List.of(node(1), node(2))));

        answer(C, node(2).toBuilder().setMetadataReplicaId(-99).build(), List.of(1, 2));
        assertThat(reasonAt(0)).contains("have node.id 2");
    }

    private void answer(Contact contact, NodeInfo node, List<Integer> founders) {
        founding.onAnswer(contact, new Founding.Answer(node, true, founders, 0));
    }

    private String reasonAt(long nowMs) {
        return ((Founding.Wait) founding.decide(nowMs)).reason();
    }

    private static NodeInfo node(int id) {
        return NodeInfo.newBuilder().setNodeId(id).setMetadataReplicaId(-id).build();
    }
}
