package dev.varve.node.security;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has the {@link Credentials} read again when one of their files changes. It compares contents, because Kubernetes swaps a
 * link and tools keep a file's time. A change counts once it has stood for a second, so that half a file is not read.
 */
public final class CredentialWatcher implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(CredentialWatcher.class);
    private static final int MAX_FILE_BYTES = 4 << 20;

    /** A certificate may become valid, or a missing file appear, with no change to those that are watched. */
    private static final int TICKS_TO_RETRY = 10;

    private final Credentials credentials;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-credentials", true));
    private Map<Path, ByteBuffer> seen = Map.of();

    /** Empty at first, because the files may have changed since the node read them. */
    private Map<Path, ByteBuffer> loaded = Map.of();

    private int ticksSinceFailure = -1;

    public CredentialWatcher(Credentials credentials) {
        this.credentials = credentials;
    }

    public void start() {
        if (!credentials.isEmpty()) {
            var unused = thread.scheduleWithFixedDelay(this::tickSafely, 0, 1, SECONDS);
        }
    }

    private void tickSafely() {
        try {
            tick();
        } catch (RuntimeException e) {
            LOG.error("keys and users could not be read again", e);
        }
    }

    void tick() {
        credentials.validators().forEach(TokenValidator::tick);
        Map<Path, ByteBuffer> before = seen;
        seen = credentials.files().stream().collect(toMap(file -> file, CredentialWatcher::contentOf));
        boolean retry = ticksSinceFailure >= 0 && ++ticksSinceFailure >= TICKS_TO_RETRY;
        if (seen.equals(before) && (retry || !seen.equals(loaded))) {
            loaded = seen;
            ticksSinceFailure = credentials.reload() ? -1 : 0;
        }
    }

    /** Empty if it cannot be read. The reload then says why. */
    private static ByteBuffer contentOf(Path file) {
        try (InputStream input =
                Files.isRegularFile(file) ? Files.newInputStream(file) : InputStream.nullInputStream()) {
            return ByteBuffer.wrap(input.readNBytes(MAX_FILE_BYTES));
        } catch (IOException e) {
            return ByteBuffer.allocate(0);
        }
    }

    @Override
    public void close() {
        thread.shutdown();
    }
}
