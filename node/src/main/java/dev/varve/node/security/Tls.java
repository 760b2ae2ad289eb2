package dev.varve.node.security;

import dev.varve.node.config.TlsSettings;
import io.netty.handler.ssl.SslHandler;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;

/** One listener's TLS. Its keys can be replaced at any time, and connections that are open keep theirs. Thread-safe. */
public final class Tls {

    private static final long HANDSHAKE_MS = 30_000;

    private volatile TlsSettings settings;
    private volatile TlsKeys keys;
    private volatile long trustNarrowedAtMs;

    /** Throws {@link ConfigException}. */
    Tls(TlsSettings settings) {
        this.settings = settings;
        keys = new TlsKeys(settings);
    }

    TlsSettings settings() {
        return settings;
    }

    public TlsKeys keys() {
        return keys;
    }

    void replace(TlsSettings newSettings, TlsKeys newKeys) {
        boolean narrowed = !newKeys.trustsAllThat(keys);
        settings = newSettings;
        keys = newKeys;
        if (narrowed) {
            trustNarrowedAtMs = System.currentTimeMillis();
        }
    }

    /** When an authority last left the trust store, or 0. */
    public long trustNarrowedAtMs() {
        return trustNarrowedAtMs;
    }

    /**
     * Checks the peer's certificate again if an authority has been removed since its first handshake. A connection that
     * resumes a session does not show its certificate to the trust store.
     */
    public boolean stillTrusts(SSLSession session) {
        return session.getCreationTime() > trustNarrowedAtMs + HANDSHAKE_MS || keys.trustsPeerOf(session);
    }

    /**
     * {@code handshakes} runs the handshake's cryptography, with which unauthenticated clients could otherwise keep an
     * event loop busy.
     */
    public static SslHandler handler(SSLEngine engine, Executor handshakes) {
        SslHandler handler = new SslHandler(engine, handshakes);
        handler.setHandshakeTimeoutMillis(HANDSHAKE_MS);
        return handler;
    }
}
