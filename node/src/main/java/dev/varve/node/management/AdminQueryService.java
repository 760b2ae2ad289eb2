package dev.varve.node.management;

import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ManagementMessage;
import java.util.concurrent.CompletableFuture;

/** This node's answers to the questions of the management plane. A refusal is in the answer, which never fails. */
public interface AdminQueryService {
    CompletableFuture<AdminResponse> to(ManagementMessage.Question question);
}
