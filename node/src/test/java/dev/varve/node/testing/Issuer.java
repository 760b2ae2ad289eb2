package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.Key;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwk.EcJwkGenerator;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.jwt.JwtClaims;
import org.jose4j.jwt.NumericDate;
import org.jose4j.keys.EllipticCurves;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** An OAuth issuer on loopback. It serves its key set at {@code /keys}, and gives any client a token at {@code /token}. */
public final class Issuer implements AutoCloseable {

    public static final String NAME = "https://issuer.example";
    public static final String AUDIENCE = "varve";

    public final List<PublicJsonWebKey> published = new CopyOnWriteArrayList<>(List.of(newKey("first")));

    public volatile boolean failing;

    private final HttpServer server;

    /** With no context it speaks plain HTTP. */
    public Issuer(@Nullable SSLContext tls) {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        try {
            server = tls == null ? HttpServer.create(address, 0) : HttpsServer.create(address, 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (server instanceof HttpsServer secure) {
            secure.setHttpsConfigurator(new HttpsConfigurator(tls));
        }
        server.createContext("/keys", exchange -> answer(exchange, keySet()));
        server.createContext("/token", exchange -> {
            String login =
                    exchange.getRequestHeaders().getFirst("Authorization").substring("Basic ".length());
            String client = new String(Base64.getDecoder().decode(login), UTF_8).split(":", -1)[0];
            answer(exchange, "{\"access_token\": \"" + token(client) + "\"}");
        });
        server.start();
    }

    private void answer(HttpExchange exchange, String body) throws IOException {
        try (exchange) {
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(failing ? 503 : 200, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
        }
    }

    public String url(String path) {
        return (server instanceof HttpsServer ? "https" : "http") + "://127.0.0.1:"
                + server.getAddress().getPort() + path;
    }

    public String keySet() {
        return new JsonWebKeySet(published).toJson();
    }

    /** What a node needs beside {@code sasl.enabled.mechanisms}. */
    public Map<String, String> nodeSettings() {
        return Map.of(
                "sasl.oauthbearer.jwks.endpoint.url",
                url("/keys"),
                "sasl.oauthbearer.expected.issuer",
                NAME,
                "sasl.oauthbearer.expected.audience",
                "other-service," + AUDIENCE,
                "sasl.oauthbearer.clock.skew.seconds",
                "0");
    }

    public static PublicJsonWebKey newKey(String id) {
        try {
            PublicJsonWebKey key = EcJwkGenerator.generateJwk(EllipticCurves.P256);
            key.setKeyId(id);
            return key;
        } catch (JoseException e) {
            throw new IllegalStateException(e);
        }
    }

    public JwtClaims claims(String user) {
        JwtClaims claims = new JwtClaims();
        claims.setIssuer(NAME);
        claims.setAudience(AUDIENCE);
        claims.setSubject(user);
        claims.setIssuedAtToNow();
        claims.setExpirationTime(NumericDate.fromSeconds(NumericDate.now().getValue() + 3600));
        return claims;
    }

    public String token(String user) {
        return token(user, claims -> {});
    }

    public String token(String user, Consumer<JwtClaims> change) {
        JwtClaims claims = claims(user);
        change.accept(claims);
        return sign(claims, published.get(0));
    }

    public static String sign(JwtClaims claims, PublicJsonWebKey key) {
        return sign(claims.toJson(), "ES256", key.getKeyId(), key.getPrivateKey());
    }

    public static String sign(String payload, String algorithm, String keyId, @Nullable Key key) {
        JsonWebSignature signature = new JsonWebSignature();
        signature.setAlgorithmConstraints(AlgorithmConstraints.NO_CONSTRAINTS);
        signature.setAlgorithmHeaderValue(algorithm);
        signature.setKeyIdHeaderValue(keyId);
        signature.setKey(key);
        signature.setPayload(payload);
        try {
            return signature.getCompactSerialization();
        } catch (JoseException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The client's message of OAUTHBEARER. */
    public static byte[] messageWith(String token) {
        return ("n,,\1auth=Bearer " + token + "\1\1").getBytes(UTF_8);
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
