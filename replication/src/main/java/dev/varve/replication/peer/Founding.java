package dev.varve.replication.peer;

import dev.varve.proto.common.NodeInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Decides whether a node that has heard of no cluster may found one. A pure state machine.
 *
 * <p>The founders are the node's first contacts, less those that are only brokers. The founder with the lowest id founds
 * the cluster once every contact has just said that it has no cluster, and every founder names the same founders. So a
 * contact that is silent or belongs to a cluster prevents a second one, and so do lists that overlap but differ.
 */
final class Founding {
    /** A contact may have joined a cluster since it answered, so only a recent answer counts. */
    static final long ANSWER_VALID_MS = 3000;

    /**
     * What a contact with no cluster said of itself.
     *
     * @param founders its own {@link #founders}
     * @param askedAtMs when the question left, because the answer may have been under way for any length of time
     */
    record Answer(NodeInfo node, boolean mayVote, List<Integer> founders, long askedAtMs) {}

    sealed interface Decision {}

    /** The voters are in the order of their ids. */
    record Found(List<NodeInfo> voters) implements Decision {}

    record Wait(String reason) implements Decision {}

    private final NodeInfo self;
    private final List<Contact> contacts;
    private final boolean mayVote;
    private final Map<Contact, Answer> answers = new HashMap<>();

    Founding(NodeInfo self, FirstContacts firstContacts) {
        this.self = self;
        this.contacts = firstContacts.contacts();
        this.mayVote = firstContacts.mayVote();
    }

    /** A node learns which bare address is its own from its own answer. */
    void onAnswer(Contact contact, Answer answer) {
        if (contacts.contains(contact)) {
            answers.merge(contact, answer, (old, fresh) -> fresh.askedAtMs() >= old.askedAtMs() ? fresh : old);
        }
    }

    /** The ids in ascending order, or none until every bare address has answered. */
    List<Integer> founders() {
        if (!contacts.stream().allMatch(contact -> contact.namesNode() || answers.containsKey(contact))) {
            return List.of();
        }
        return contacts.stream()
                .flatMap(contact -> founderAt(contact).stream())
                .distinct()
                .sorted()
                .toList();
    }

    private Optional<Integer> founderAt(Contact contact) {
        return contact.namesNode()
                ? Optional.of(contact.nodeId())
                : Optional.ofNullable(answers.get(contact))
                        .filter(Answer::mayVote)
                        .map(answer -> answer.node().getNodeId());
    }

    Decision decide(long nowMs) {
        List<Contact> silent =
                contacts.stream().filter(contact -> isSilent(contact, nowMs)).toList();
        if (!silent.isEmpty()) {
            return new Wait("it has no answer from " + silent
                    + (mayVote ? "; to found a cluster, all of %s must meet".formatted(contacts) : ""));
        }
        List<Integer> founders = founders();
        if (founders.isEmpty()) {
            return new Wait("all of %s have process.roles=broker, so none can found a cluster".formatted(contacts));
        }
        if (!founders.contains(self.getNodeId())) {
            return new Wait("it is not among the nodes %s, which have yet to found their cluster".formatted(founders));
        }
        SortedMap<Integer, NodeInfo> voters = new TreeMap<>(Map.of(self.getNodeId(), self));
        for (Contact contact : contacts) {
            Answer answer = answers.get(contact);
            if (answer == null || isSelf(contact) || founderAt(contact).isEmpty()) {
                continue;
            }
            int id = answer.node().getNodeId();
            NodeInfo namesake = voters.put(id, answer.node());
            if (namesake != null && !namesake.equals(answer.node())) {
                return new Wait("two of %s have node.id %d; give each node its own".formatted(contacts, id));
            }
            if (answer.founders().isEmpty()) {
                return new Wait("node %d has not met all the nodes that its own settings list".formatted(id));
            }
            if (!answer.founders().equals(founders)) {
                return new Wait("its settings list the nodes %s, and those of node %d list %s; give them the same list"
                        .formatted(founders, id, answer.founders()));
            }
        }
        return founders.get(0) == self.getNodeId()
                ? new Found(List.copyOf(voters.values()))
                : new Wait("it has met the nodes %s, and node %d is to found their cluster"
                        .formatted(founders, founders.get(0)));
    }

    private boolean isSilent(Contact contact, long nowMs) {
        Answer answer = answers.get(contact);
        return !isSelf(contact) && (answer == null || nowMs - answer.askedAtMs() > ANSWER_VALID_MS);
    }

    private boolean isSelf(Contact contact) {
        Answer answer = answers.get(contact);
        return contact.nodeId() == self.getNodeId()
                || (answer != null && answer.node().equals(self));
    }
}
