package dev.varve.node.cli;

import dev.varve.node.api.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.replication.Failures;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;

/** The client side of {@link AdminProtocol}: one request on a connection of its own. */
final class AdminConnection {
    static final int HEADER_BYTES = 2 * Short.BYTES + Integer.BYTES;
    private static final int MAX_ANSWER_BYTES = 256 << 20;

    private AdminConnection() {}

    static AdminResponse ask(Address node, AdminRequest request, int timeoutMs) throws IOException {
        try (Socket socket = new Socket()) {
            socket.connect(node.resolve(), timeoutMs);
            socket.setSoTimeout(timeoutMs);
            DataOutputStream output = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
            output.writeInt(HEADER_BYTES + request.getSerializedSize());
            output.writeShort(AdminProtocol.API_KEY);
            output.writeShort(AdminProtocol.VERSION);
            output.writeInt(0);
            request.writeTo(output);
            output.flush();

            DataInputStream input = new DataInputStream(socket.getInputStream());
            int length = input.readInt() - Integer.BYTES;
            if (length < 0 || length > MAX_ANSWER_BYTES || input.readInt() != 0) {
                throw new IOException(node + " is not a Varve node");
            }
            byte[] answer = new byte[length];
            input.readFully(answer);
            return AdminResponse.parseFrom(answer);
        } catch (EOFException e) {
            throw new IOException(node + " closed the connection without an answer", e);
        }
    }

    /** Like {@link #ask}, with any failure or refusal as a {@link CommandException}. */
    static AdminResponse call(Address node, AdminRequest request, int timeoutMs) {
        try {
            return require(ask(node, request, timeoutMs));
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
