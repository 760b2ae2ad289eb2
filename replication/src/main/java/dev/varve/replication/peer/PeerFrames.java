package dev.varve.replication.peer;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.ExtensionRegistryLite;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.varve.proto.peer.Frame;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.raft.Payload;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Writes and reads a {@code Frame} field by field, so that its batches are never copied. */
final class PeerFrames {
    /** Below this, a copy is cheaper than a second buffer. */
    private static final int COPY_BYTES = 2048;

    /** The batches, if any, are a view of the frame. */
    record Decoded(PeerMessage message, @Nullable ByteBuffer batches) {}

    private PeerFrames() {}

    static void send(Channel channel, PeerMessage.Builder message) {
        Channels.send(channel, encode(message.build(), 0, 0));
    }

    static void sendAndClose(Channel channel, PeerMessage.Builder message) {
        Channels.sendThen(channel, encode(message.build(), 0, 0), () -> Channels.close(channel));
    }

    static void send(Channel channel, PeerMessage message, Payload batches) {
        int size = batches.sizeInBytes();
        if (size <= COPY_BYTES) {
            Channels.send(channel, encode(message, size, size).writeBytes(batches.bytes()));
            return;
        }
        batches.retain();
        // One write, because replicas on other loops may be writing to this channel too.
        Channels.sendThen(
                channel,
                Unpooled.wrappedBuffer(encode(message, size, 0), Unpooled.wrappedBuffer(batches.bytes())),
                batches::release);
    }

    /** Everything before the batches, with some room after it. */
    static ByteBuf encode(PeerMessage message, int batchBytes, int room) {
        int size = CodedOutputStream.computeMessageSize(Frame.MESSAGE_FIELD_NUMBER, message);
        if (batchBytes > 0) {
            size += CodedOutputStream.computeUInt32Size(Frame.BATCHES_FIELD_NUMBER, batchBytes);
        }
        byte[] head = new byte[size];
        try {
            CodedOutputStream output = CodedOutputStream.newInstance(head);
            output.writeMessage(Frame.MESSAGE_FIELD_NUMBER, message);
            if (batchBytes > 0) {
                output.writeTag(Frame.BATCHES_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
                output.writeUInt32NoTag(batchBytes);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return EventLoops.BUFFERS
                .directBuffer(Integer.BYTES + size + room)
                .writeInt(size + batchBytes)
                .writeBytes(head);
    }

    static Decoded decode(ByteBuf frame) throws IOException {
        ByteBuffer bytes = frame.nioBuffer();
        CodedInputStream input = CodedInputStream.newInstance(bytes.duplicate());
        expectField(input, Frame.MESSAGE_FIELD_NUMBER);
        PeerMessage message = input.readMessage(PeerMessage.parser(), ExtensionRegistryLite.getEmptyRegistry());
        if (input.isAtEnd()) {
            return new Decoded(message, null);
        }
        expectField(input, Frame.BATCHES_FIELD_NUMBER);
        int length = input.readUInt32();
        if (length != bytes.remaining() - input.getTotalBytesRead()) {
            throw new InvalidProtocolBufferException("the batches do not end where the frame does");
        }
        return new Decoded(message, bytes.slice(bytes.position() + input.getTotalBytesRead(), length));
    }

    private static void expectField(CodedInputStream input, int field) throws IOException {
        if (input.readTag() != (field << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED)) {
            throw new InvalidProtocolBufferException("this is not a frame of Varve's peer protocol");
        }
    }
}
