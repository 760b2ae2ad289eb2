package dev.varve.replication.actor;

import dev.varve.replication.PartitionId;
import dev.varve.replication.peer.Envelope;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.PeerMessage;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The handles of this node's replicas. Peer messages and changes of leadership go from here straight to them. */
public final class LocalReplicas implements LeaderRegistry.Listener {
    private final Map<PartitionId, ReplicaHandle> handles = new ConcurrentHashMap<>();
    private volatile Consumer<ReplicaSpec> onChange = spec -> {};
    private volatile boolean stopping;

    public @Nullable ReplicaHandle find(PartitionId partition) {
        return handles.get(partition);
    }

    /** The listener is called after each handle is added or removed. */
    public void onChange(Consumer<ReplicaSpec> listener) {
        onChange = listener;
    }

    public Collection<ReplicaHandle> all() {
        return Collections.unmodifiableCollection(handles.values());
    }

    /** The handle of a replica that is assigned here, whether or not it runs yet. */
    public ReplicaHandle handleFor(Assignment assignment) {
        ReplicaHandle handle = handles.compute(
                assignment.spec().partition(),
                (partition, known) -> known != null && known.spec().equals(assignment.spec())
                        ? known
                        : new ReplicaHandle(assignment));
        onChange.accept(handle.spec());
        return handle;
    }

    /** Takes over the reference to the message's payload. */
    public void deliver(Envelope envelope) {
        PeerMessage message = new PeerMessage(envelope.from(), envelope.message());
        ReplicaHandle handle = handles.get(envelope.partition());
        // A message for another replica id is for one that this node has lost. Its replacement must not vote or
        // acknowledge in its name.
        if (handle != null && handle.spec().self().id() == envelope.toReplicaId()) {
            handle.tell(message);
        } else {
            message.discard();
        }
    }

    /** If this node leads the partition, it hands over to the preferred replica. */
    public void yieldToPreferred(PartitionId partition) {
        Optional.ofNullable(handles.get(partition))
                .ifPresent(handle -> handle.tell(new ReplicaEvent.YieldToPreferred()));
    }

    /** Makes every replica hand over its leadership, and take none again. */
    public void beginShutdown() {
        stopping = true;
        handles.values().forEach(handle -> handle.tell(new ReplicaEvent.BeginShutdown()));
    }

    @Override
    public void onNodesChanged() {
        handles.values().forEach(handle -> handle.tell(new ReplicaEvent.ViewChanged()));
    }

    @Override
    public void onPeerAnnouncementChanged(PartitionId partition) {
        Optional.ofNullable(handles.get(partition)).ifPresent(handle -> handle.tell(new ReplicaEvent.ViewChanged()));
    }

    boolean isShuttingDown() {
        return stopping;
    }

    void remove(ReplicaHandle handle) {
        handles.remove(handle.spec().partition(), handle);
        onChange.accept(handle.spec());
    }
}
