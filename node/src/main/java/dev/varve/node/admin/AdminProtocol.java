package dev.varve.node.admin;

import dev.varve.node.config.Address;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/**
 * Varve's own requests on the client listener, for its command line. A request is the API key, the
 * version and a correlation id, then an {@code AdminRequest}; an answer is the correlation id, then an
 * {@code AdminResponse}. The key is not advertised.
 */
public final class AdminProtocol {
    /** "VA", far above Kafka's keys. */
    public static final short API_KEY = 0x5641;

    public static final short VERSION = 0;

    /** A node that has no metadata lets only clients of this id begin a SASL login. Injected faults spare its requests. */
    public static final String CLIENT_ID = "varve-admin";

    public static final int HEADER_BYTES = 2 * Short.BYTES + Integer.BYTES;
    private static final int MAX_ANSWER_BYTES = 256 << 20;

    private AdminProtocol() {}

    /** One request on a connection of its own. */
    public static AdminResponse ask(Address node, AdminRequest request, int timeoutMs) throws IOException {
        try (Socket socket = new Socket()) {
            socket.connect(node.resolve(), timeoutMs);
            socket.setSoTimeout(timeoutMs);
            socket.getOutputStream().write(frameOf(request));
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

    public static byte[] frameOf(AdminRequest request) {
        int length = HEADER_BYTES + request.getSerializedSize();
        return ByteBuffer.allocate(Integer.BYTES + length)
                .putInt(length)
                .putShort(API_KEY)
                .putShort(VERSION)
                .putInt(0)
                .put(request.toByteArray())
                .array();
    }

    /** Whether the node is known to speak plain text and to want no login. It probes with a SaslHandshake that names no mechanism. */
    public static boolean isOpen(Socket node) throws IOException {
        byte[] handshake = ByteBuffer.allocate(16)
                .putInt(12)
                .putShort(ApiKeys.SASL_HANDSHAKE.id)
                .putShort((short) 1)
                .putInt(0)
                .putShort((short) 0)
                .putShort((short) 0)
                .array();
        node.getOutputStream().write(handshake);
        ByteBuffer answer = ByteBuffer.wrap(node.getInputStream().readNBytes(10));
        return answer.limit() == 10 && answer.getShort(8) == Errors.ILLEGAL_SASL_STATE.code();
    }
}
