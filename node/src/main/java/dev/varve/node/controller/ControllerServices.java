package dev.varve.node.controller;

import dev.varve.node.config.InitialUser;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.journal.Journal;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** What the controller needs from its node. {@code liveNodes} includes that node. */
public record ControllerServices(
        BootstrapRecord bootstrap,
        ReplicaHandle metadataReplica,
        Journal journal,
        Supplier<Set<Integer>> liveNodes,
        Optional<InitialUser> initialUser) {}
