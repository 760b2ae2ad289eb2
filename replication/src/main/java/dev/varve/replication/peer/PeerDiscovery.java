package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeAddresses;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.net.Channels;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the other nodes, and the cluster. It runs on the control loop.
 *
 * <p>Only one node of each pair dials their link, and that one may not know where the other is, or that it exists. So a
 * node introduces itself at every address of every node that it has no link to. An introduction is a connection that
 * carries one hello each way. It tells both sides who is there and of which cluster, and then the proper side dials.
 * Linked nodes pass on the addresses that they know, so one contact leads to the whole cluster.
 */
final class PeerDiscovery {
    private static final Logger LOG = LoggerFactory.getLogger(PeerDiscovery.class);

    private static final int MAX_INTRODUCTIONS = 256;
    private static final long SHARE_ADDRESSES_MS = AddressBook.REPORT_VALID_MS / 3;

    /** Nodes that start together meet within this time, and need not say what they wait for. */
    private static final long EXPLAIN_WAIT_MS = 2000;

    final AddressBook addresses;

    private final PeerLinkManager links;
    private final ClusterBootstrap cluster;
    private final Handshake handshake;
    private final PeerDialler dialler;
    private final Set<Contact> beingAsked = new HashSet<>();

    /** The inbound connections that have not said hello, which {@link PeerLinkManager} keeps current. */
    private final Set<Channel> unidentified;

    /** Those of them that came while this node listened, and may be its cluster in a slow login. Null until then. */
    private @Nullable Set<Channel> earlyCallers;

    private long sharedAtMs = nowMs();
    private long explainedAtMs = nowMs();
    private String explained;

    PeerDiscovery(PeerLinkManager links, Handshake handshake, PeerDialler dialler, Set<Channel> unidentified) {
        this.unidentified = unidentified;
        this.links = links;
        this.cluster = handshake.cluster();
        this.handshake = handshake;
        this.dialler = dialler;
        addresses = new AddressBook(
                cluster.self().getNodeId(), cluster.firstContacts().contacts());
        explained = cluster.whyWaiting();
    }

    void start(long portOpenMs) {
        cluster.onPortOpened(nowMs() - portOpenMs);
        links.dialMissing();
        introduceWhereUnlinked();
    }

    /** The first comes a while after the start, when the callers that waited in the kernel's backlog have been accepted. */
    void tick() {
        if (earlyCallers == null && cluster.hasListened(nowMs())) {
            earlyCallers = new HashSet<>(unidentified);
        }
        addresses.expire(nowMs());
        introduceWhereUnlinked();
        if (cluster.isBlank()) {
            takeAnswersOfFirstRelease();
            foundIfAllowed();
            explainWait();
        }
        if (nowMs() - sharedAtMs >= SHARE_ADDRESSES_MS) {
            sharedAtMs = nowMs();
            shareAddresses(links.alive());
        }
    }

    private void introduceWhereUnlinked() {
        List<Contact> wanted = new ArrayList<>();
        List<Contact> firstContacts = cluster.firstContacts().contacts();
        for (Contact contact : firstContacts) {
            int occupant = addresses.occupantOf(contact);
            // Founding needs recent answers, linked or not.
            if (occupant != cluster.self().getNodeId() && (cluster.isBlank() || !isLinked(occupant))) {
                wanted.add(contact);
            }
        }
        addresses.byNode().forEach((node, contacts) -> {
            if (!isLinked(node)) {
                contacts.stream()
                        .filter(contact -> !firstContacts.contains(contact.withNode(Contact.ANY_NODE)))
                        .forEach(wanted::add);
            }
        });
        if (!cluster.isBlank()) {
            wanted.removeIf(contact -> isDialling(contact.withNode(addresses.occupantOf(contact))));
        }
        wanted.removeIf(contact -> isCut(addresses.occupantOf(contact)));
        // Addresses that never answer must not keep the others from their turn.
        Collections.shuffle(wanted);
        wanted.forEach(this::introduce);
    }

    private boolean isLinked(int nodeId) {
        PeerLink link = links.to(nodeId);
        return link != null && link.control.isAlive();
    }

    /** An injected fault applies to links, and an introduction has none. */
    private boolean isCut(int nodeId) {
        var faults = links.networkFaults;
        return faults != null && faults.apply(nodeId).cut();
    }

    private boolean isDialling(Contact contact) {
        PeerLink link = links.to(contact.nodeId());
        return link != null && contact.equals(link.dialledAt);
    }

    private void introduce(Contact contact) {
        if (beingAsked.size() >= MAX_INTRODUCTIONS || !beingAsked.add(contact)) {
            return;
        }
        long askedAtMs = nowMs();
        dialler.dial(
                contact,
                dialler.loops().control(),
                channel -> links.newConnection(
                        channel, (connection, answer) -> onAnswer(contact, askedAtMs, connection, answer)),
                connected -> connected.ifPresentOrElse(
                        channel -> {
                            channel.closeFuture().addListener(closed -> beingAsked.remove(contact));
                            PeerFrames.send(channel, handshake.introduction(contact.nodeId()));
                        },
                        () -> beingAsked.remove(contact)));
    }

    private void onAnswer(Contact contact, long askedAtMs, PeerConnection connection, PeerMessage answer) {
        Channels.close(connection.channel());
        Optional<String> refusal = links.reasonToRefuse(answer);
        if (refusal.isPresent()) {
            links.warn(contact.nodeId(), "no link to a peer: " + refusal.get());
            return;
        }
        int nodeId = answer.getHello().getNode().getNodeId();
        addresses.onAnswered(contact, nodeId);
        cluster.onAnswer(contact, answer.getHello(), askedAtMs);
        foundIfAllowed();
        // An attempt at a stale address may take seconds to fail.
        PeerLink attempt = links.to(nodeId);
        if (attempt != null && attempt.hello == null && !isDialling(contact.withNode(nodeId))) {
            links.drop(attempt, "it has answered at another address");
        }
        links.dialMissing();
    }

    /** Another node's introduction, which has been admitted. */
    void onIntroduction(PeerConnection connection, Hello hello) {
        NodeInfo caller = hello.getNode();
        if (isCut(caller.getNodeId())) {
            Channels.close(connection.channel());
            return;
        }
        PeerFrames.sendAndClose(connection.channel(), handshake.introduction(caller.getNodeId()));
        addresses.onReported(Contact.of(caller.getNodeId(), caller.getPeerEndpoint()), nowMs());
        links.dialMissing();
    }

    /** It answers no introduction. But it tells a linked node as soon as it has a cluster, so its hello stays true. */
    private void takeAnswersOfFirstRelease() {
        for (PeerLink link : links.alive()) {
            if (!link.hasDiscovery()) {
                cluster.firstContacts().contacts().stream()
                        .filter(contact -> contact.nodeId() == link.nodeId)
                        .forEach(contact -> cluster.onAnswer(contact, Objects.requireNonNull(link.hello), nowMs()));
            }
        }
    }

    private void foundIfAllowed() {
        if (earlyCallers != null && Collections.disjoint(earlyCallers, unidentified)) {
            cluster.foundIfAllowed(nowMs());
        }
    }

    private void explainWait() {
        if (cluster.isBlank()
                && nowMs() - explainedAtMs >= EXPLAIN_WAIT_MS
                && !cluster.whyWaiting().equals(explained)) {
            explainedAtMs = nowMs();
            explained = cluster.whyWaiting();
            LOG.info("node {} has no cluster yet: {}", cluster.self().getNodeId(), explained);
        }
    }

    /** Passes on only what this node knows at first hand, or a node that is gone would be reported for ever. */
    void shareAddresses(List<PeerLink> recipients) {
        Map<Integer, Endpoint> known = new LinkedHashMap<>();
        links.alive().forEach(link -> known.put(link.nodeId, link.peer().getPeerEndpoint()));
        addresses.registered().forEach(known::putIfAbsent);
        NodeAddresses.Builder shared = NodeAddresses.newBuilder();
        known.entrySet().stream()
                .limit(AddressBook.MAX_REPORTED)
                .forEach(node -> shared.putByNode(node.getKey(), node.getValue()));
        PeerMessage.Builder message = PeerMessage.newBuilder().setAddresses(shared);
        recipients.stream().filter(PeerLink::hasDiscovery).forEach(link -> link.send(message));
    }

    void onAddresses(NodeAddresses shared) {
        shared.getByNodeMap().entrySet().stream()
                .limit(AddressBook.MAX_REPORTED)
                .forEach(node -> addresses.onReported(Contact.of(node.getKey(), node.getValue()), nowMs()));
        links.dialMissing();
    }

    private static long nowMs() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }
}
