package dev.varve.node.management;

import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ManagementMessage;
import java.util.concurrent.CompletableFuture;

/** Answers queries about this node's replicas and faults. The result never fails: an error is part of the response. */
public interface ReplicaQueryService {
    CompletableFuture<AdminResponse> answer(ManagementMessage.Question question);
}
