package dev.varve.node.cli;

import dev.varve.node.api.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.replication.Failures;
import java.io.IOException;

/** The client side of {@link AdminProtocol}: one request on a connection of its own. */
final class AdminConnection {
    private AdminConnection() {}

    /** Like {@link AdminProtocol#ask}, with any failure or refusal as a {@link CommandException}. */
    static AdminResponse call(Address node, AdminRequest request, int timeoutMs) {
        try {
            return require(AdminProtocol.ask(node, request, timeoutMs));
        } catch (IOException e) {
            throw new CommandException(node + " does not answer: " + Failures.describe(e));
        }
    }

    static AdminResponse require(AdminResponse response) {
        if (response.hasError()) {
            throw new CommandException(response.getError());
        }
        return response;
    }
}
