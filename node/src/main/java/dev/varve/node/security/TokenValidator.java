package dev.varve.node.security;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.config.OAuthSettings;
import dev.varve.node.util.Text;
import java.security.Key;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jose4j.jwa.AlgorithmConstraints;
import org.jose4j.jwk.VerificationJwkSelector;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.jwt.JwtClaims;
import org.jose4j.jwt.MalformedClaimException;
import org.jose4j.jwt.NumericDate;
import org.jose4j.jwt.consumer.ErrorCodes;
import org.jose4j.jwt.consumer.InvalidJwtException;
import org.jose4j.jwt.consumer.JwtConsumerBuilder;
import org.jose4j.jwt.consumer.JwtContext;
import org.jose4j.keys.resolvers.JwksVerificationKeyResolver;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;

/** Checks JSON Web Tokens of one issuer against its {@link KeySet}, without asking the issuer. Thread-safe. */
public final class TokenValidator {

    /** Asymmetric ones only. With an HMAC, a public key could be used as the secret. */
    private static final List<String> ALGORITHMS =
            List.of("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA");

    private static final int MAX_USER_CHARS = 1000;
    private static final String MALFORMED = "the token is not a well-formed JWT";

    /** The first that applies is reported. The claims are looked at only after the signature. */
    private static final List<Map.Entry<Integer, String>> REASONS = List.of(
            Map.entry(ErrorCodes.ISSUER_MISSING, "the token names no issuer"),
            Map.entry(ErrorCodes.ISSUER_INVALID, "the token is from another issuer"),
            Map.entry(ErrorCodes.AUDIENCE_MISSING, "the token names no audience"),
            Map.entry(ErrorCodes.AUDIENCE_INVALID, "the token is for another audience"),
            Map.entry(ErrorCodes.EXPIRATION_MISSING, "the token never expires"),
            Map.entry(ErrorCodes.EXPIRED, "the token has expired"),
            Map.entry(ErrorCodes.NOT_YET_VALID, "the token is not valid yet"),
            Map.entry(ErrorCodes.MALFORMED_CLAIM, MALFORMED),
            Map.entry(ErrorCodes.SIGNATURE_INVALID, "the token's signature is wrong"));

    /** What a token says of itself, unchecked. */
    private record Claimed(
            JsonWebSignature signature, @Nullable Object issuer) {}

    private final OAuthSettings settings;
    private final KeySet keys;

    /** Throws {@link ConfigException}. */
    TokenValidator(OAuthSettings settings) {
        this.settings = settings;
        keys = new KeySet(settings);
    }

    void tick() {
        keys.refreshIfDue();
    }

    Optional<String> problem() {
        return keys.problem();
    }

    /** Whether the token claims to be from this issuer. */
    public boolean isMeantBy(String token) {
        return read(token)
                .filter(claimed -> settings.issuer().equals(claimed.issuer()))
                .isPresent();
    }

    /** Reads the key set again if it lacks the token's key, which the issuer may just have added. */
    public CompletableFuture<Void> awaitKeyOf(String token) {
        return read(token).filter(this::lacksKeyOf).isPresent() ? keys.refresh() : completedFuture(null);
    }

    /** Throws {@link LoginRefusedException}. */
    public Session check(String token, long nowMs) {
        Claimed claimed = read(token).orElseThrow(() -> new LoginRefusedException(MALFORMED));
        if (!isSigned(claimed)) {
            throw new LoginRefusedException("the token is not signed with a private key");
        }
        if (lacksKeyOf(claimed) && keys.problem().isPresent()) {
            throw new LoginRefusedException("the node cannot read the issuer's keys", true);
        }
        try {
            return sessionOf(verify(token, nowMs));
        } catch (InvalidJwtException e) {
            if (e.hasErrorCode(ErrorCodes.SIGNATURE_INVALID)) {
                var unused = keys.refresh(); // The issuer may have a new key with the old id, or with none.
            }
            throw new LoginRefusedException(REASONS.stream()
                    .filter(reason -> e.hasErrorCode(reason.getKey()))
                    .map(Map.Entry::getValue)
                    .findFirst()
                    .orElse("the token is not signed with a key of the issuer"));
        } catch (MalformedClaimException | RuntimeException | StackOverflowError e) {
            throw e instanceof LoginRefusedException refusal ? refusal : new LoginRefusedException(MALFORMED);
        }
    }

    private JwtContext verify(String token, long nowMs) throws InvalidJwtException {
        JwksVerificationKeyResolver resolver = new JwksVerificationKeyResolver(keys.keys());
        resolver.setDisambiguateWithVerifySignature(true);
        return new JwtConsumerBuilder()
                .setJwsAlgorithmConstraints(
                        AlgorithmConstraints.ConstraintType.PERMIT, ALGORITHMS.toArray(String[]::new))
                .setVerificationKeyResolver(resolver)
                .setExpectedIssuer(settings.issuer())
                .setExpectedAudience(settings.audiences().toArray(String[]::new))
                .setRequireExpirationTime()
                .setAllowedClockSkewInSeconds(settings.clockSkewSeconds())
                .setEvaluationTime(NumericDate.fromMilliseconds(nowMs))
                .build()
                .process(token);
    }

    private Session sessionOf(JwtContext verified) throws MalformedClaimException {
        JwtClaims claims = verified.getJwtClaims();
        if (!(claims.getClaimValue(settings.subjectClaim()) instanceof String user)
                || user.isBlank()
                || user.length() > MAX_USER_CHARS) {
            throw new LoginRefusedException(
                    "the token's claim " + Text.quote(settings.subjectClaim()) + " is not a user's name");
        }
        Key key = verified.getJoseObjects().get(0).getKey();
        long validUntilMs = SECONDS.toMillis(claims.getExpirationTime().getValue() + settings.clockSkewSeconds());
        return new Session(user, validUntilMs, () -> !keys.contains(key));
    }

    private boolean lacksKeyOf(Claimed claimed) {
        try {
            return isSigned(claimed)
                    && settings.issuer().equals(claimed.issuer())
                    && new VerificationJwkSelector()
                            .selectList(claimed.signature(), keys.keys())
                            .isEmpty();
        } catch (JoseException | RuntimeException e) {
            return false;
        }
    }

    private static boolean isSigned(Claimed claimed) {
        return claimed.signature().getObjectHeader("alg") instanceof String name && ALGORITHMS.contains(name);
    }

    private static Optional<Claimed> read(String token) {
        try {
            JsonWebSignature signature = new JsonWebSignature();
            signature.setCompactSerialization(token);
            return Optional.of(new Claimed(
                    signature, JwtClaims.parse(signature.getUnverifiedPayload()).getClaimValue("iss")));
        } catch (JoseException | InvalidJwtException | RuntimeException | StackOverflowError e) {
            return Optional.empty();
        }
    }
}
