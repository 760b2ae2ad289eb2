package dev.varve.replication.replica;

import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;

/** A message from another replica of the partition. It owns one reference to the message's payload. */
public record PeerMessage(ReplicaId from, Message message) implements ReplicaInput {
    @Override
    public void release() {
        message.payload().ifPresent(Payload::release);
    }
}
