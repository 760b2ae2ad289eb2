package dev.varve.node.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.HttpConfig;
import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.security.Tls;
import dev.varve.node.security.TlsKeys;
import dev.varve.replication.Failures;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.IOException;
import java.net.BindException;
import java.security.GeneralSecurityException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.errors.AuthorizationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Vert.x server for the {@link HttpRoutes} and the console. It has its own threads, so that monitoring never slows
 * produce and fetch requests.
 */
public final class HttpPort implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HttpPort.class);
    private static final int WORKERS = 8;
    private static final int MAX_WAITING = 64;

    private static final int MAX_BODY_BYTES = 64 << 10;

    /** Room for a token with many claims. */
    private static final int MAX_HEADER_BYTES = 32 << 10;

    private static final int IDLE_SECONDS = 60;
    private static final long CLOSE_MS = 2000;
    private static final long KEY_CHECK_MS = 500;

    private final Vertx vertx;
    private final HttpAuthenticator authenticator;
    private final Limit queueLimit;
    private final Semaphore waiting = new Semaphore(MAX_WAITING);
    private final Semaphore waitingLogins = new Semaphore(HttpConnectionLimiter.MAX_CONNECTIONS);
    private final WorkerExecutor logins;

    private HttpPort(HttpAuthenticator authenticator, LimitMonitor limits) {
        this.queueLimit = limits.named("http_requests");
        this.authenticator = authenticator;
        // Vert.x's resolver would read the machine's DNS settings, and this server resolves no names.
        System.setProperty("vertx.disableDnsResolver", "true");
        vertx = Vertx.builder()
                .withTransport(new HttpConnectionLimiter(limits.named("http_connections")))
                .with(new VertxOptions()
                        .setEventLoopPoolSize(1)
                        .setWorkerPoolSize(WORKERS)
                        .setInternalBlockingPoolSize(1)
                        .setUseDaemonThread(true)
                        .setBlockedThreadCheckInterval(1)
                        .setBlockedThreadCheckIntervalUnit(TimeUnit.DAYS)
                        .setFileSystemOptions(new FileSystemOptions()
                                .setFileCachingEnabled(false)
                                .setClassPathResolvingEnabled(false)))
                .build();
        logins = vertx.createSharedWorkerExecutor("varve-http-login", 1);
    }

    /** Blocks until the server is listening. */
    public static HttpPort open(HttpServices services) throws IOException {
        HttpConfig config = services.config().http();
        HttpPort port = new HttpPort(
                new HttpAuthenticator(services.config(), services.security()),
                services.meters().limits());
        HttpServerOptions options = new HttpServerOptions()
                .setHost(config.host())
                .setPort(config.port().orElse(HttpConfig.USUAL_PORT))
                .setHttp2ClearTextEnabled(false)
                .setMaxHeaderSize(MAX_HEADER_BYTES)
                .setIdleTimeout(IDLE_SECONDS);
        try {
            Optional<Tls> tls = services.security().credentials().tls().ofHttp();
            Optional<TlsKeys> keys = tls.map(Tls::keys);
            if (keys.isPresent()) {
                useTls(options, keys.get());
            }
            HttpServer server =
                    port.listen(options, port.router(services), config.port().isEmpty());
            tls.ifPresent(changing -> port.followKeys(changing, keys.orElseThrow(), server));
            String url = config.urlAt(server.actualPort());
            services.nodeStats().setConsoleUrl(url);
            LOG.info("node {} serves its console at {}", services.config().nodeId(), url);
            return port;
        } catch (CompletionException | GeneralSecurityException e) {
            port.close();
            throw new IOException(Failures.describe(e), e);
        }
    }

    /** Falls back after a failed bind, because a port that was only probed could be taken by another node meanwhile. */
    private HttpServer listen(HttpServerOptions options, Router router, boolean mayUseAnyPort) {
        try {
            return vertx.createHttpServer(options)
                    .exceptionHandler(failure -> LOG.debug("an HTTP connection has failed", failure))
                    .requestHandler(router)
                    .listen()
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join();
        } catch (CompletionException e) {
            if (mayUseAnyPort && e.getCause() instanceof BindException) {
                return listen(new HttpServerOptions(options).setPort(0), router, false);
            }
            throw e;
        }
    }

    private void followKeys(Tls tls, TlsKeys installed, HttpServer server) {
        vertx.setTimer(KEY_CHECK_MS, timer -> {
            TlsKeys latest = tls.keys();
            if (!latest.equals(installed)) {
                vertx.executeBlocking(() -> {
                            HttpServerOptions options = new HttpServerOptions();
                            useTls(options, latest);
                            return options.getSslOptions();
                        })
                        .compose(options -> server.updateSSLOptions(options, true))
                        .onFailure(e -> LOG.error("the HTTP port keeps its old keys", e));
            }
            followKeys(tls, latest, server);
        });
    }

    private static void useTls(HttpServerOptions options, TlsKeys tls) throws GeneralSecurityException {
        SSLEngine model = tls.forServer();
        options.setSsl(true)
                .setKeyCertOptions(KeyCertOptions.wrap(tls.keyManagers()))
                .setTrustOptions(TrustOptions.wrap(tls.trustManagers()))
                .setEnabledSecureTransportProtocols(Set.of(model.getEnabledProtocols()))
                .setClientAuth(
                        model.getNeedClientAuth()
                                ? ClientAuth.REQUIRED
                                : model.getWantClientAuth() ? ClientAuth.REQUEST : ClientAuth.NONE);
        Stream.of(model.getEnabledCipherSuites()).forEach(options::addEnabledCipherSuite);
    }

    private Router router(HttpServices services) {
        Router router = Router.router(vertx);
        CsrfGuard csrfGuard = new CsrfGuard(services.config().http());
        router.route()
                .handler(context -> {
                    csrfGuard.check(context.request());
                    context.next();
                })
                .failureHandler(HttpPort::onFailure);
        router.route().handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES));
        for (HttpRoutes.Route route : HttpRoutes.over(services)) {
            router.route(route.method(), route.path())
                    .handler(context -> serve(context, route.permission(), route.handler()));
        }
        router.getWithRegex(ConsoleFiles.PATH).handler(context -> serve(context, request -> {}, ConsoleFiles::read));
        IntStream.of(400, 404, 405)
                .forEach(status -> router.errorHandler(status, context -> send(context, errorFor(status))));
        return router;
    }

    private void serve(RoutingContext context, HttpRoutes.@Nullable Permission permission, HttpRoutes.Handler handler) {
        HttpRequest request = HttpRequest.of(context);
        HttpAuthenticator.Caller caller = HttpAuthenticator.Caller.of(context.request());
        if (permission == null) {
            send(context, answer(handler, request));
        } else if (authenticator.needsNoPasswordCheck(caller)) {
            enqueue(context, request, caller, permission, handler);
        } else if (!waitingLogins.tryAcquire()) {
            rejectAsBusy(context, "too many logins");
        } else {
            // Password checks have their own queue, so that a brute-force attack does not crowd out users who are
            // logged in.
            Future.fromCompletionStage(authenticator.awaitSigningKey(caller), vertx.getOrCreateContext())
                    .compose(known -> logins.executeBlocking(() -> authenticator.authenticate(caller), false))
                    .onComplete(done -> {
                        waitingLogins.release();
                        if (done.succeeded()) {
                            enqueue(context, request, caller, permission, handler);
                        } else {
                            vertx.setTimer(
                                    Math.max(1, authenticator.failureDelayMs()),
                                    timer -> send(context, replyTo(done.cause())));
                        }
                    });
        }
    }

    private void enqueue(
            RoutingContext context,
            HttpRequest request,
            HttpAuthenticator.Caller caller,
            HttpRoutes.Permission permission,
            HttpRoutes.Handler handler) {
        if (!waiting.tryAcquire()) {
            rejectAsBusy(context, MAX_WAITING + " requests");
        } else {
            vertx.executeBlocking(
                            () -> answer(unchecked -> handler.answer(checked(unchecked, caller, permission)), request),
                            false)
                    .onComplete(done -> {
                        waiting.release();
                        send(context, done.succeeded() ? done.result() : replyTo(done.cause()));
                    });
        }
    }

    private void rejectAsBusy(RoutingContext context, String waiters) {
        queueLimit.reached("the HTTP port has " + waiters + " waiting, and refuses more");
        send(context, HttpResponse.error(503, "the node has " + waiters + " waiting; try again"));
    }

    private HttpRequest checked(
            HttpRequest request, HttpAuthenticator.Caller caller, HttpRoutes.Permission permission) {
        HttpRequest admitted = request.from(authenticator.authenticate(caller));
        try {
            permission.check(admitted);
            return admitted;
        } catch (AuthorizationException e) {
            throw authenticator.denial(admitted.access(), e);
        }
    }

    private static HttpResponse answer(HttpRoutes.Handler handler, HttpRequest request) {
        try {
            return HttpResponse.of(handler.answer(request));
        } catch (IOException | RuntimeException e) {
            return replyTo(e);
        }
    }

    private static void onFailure(RoutingContext context) {
        boolean clientsFault = context.statusCode() >= 400 && context.statusCode() < 500;
        send(
                context,
                context.failure() instanceof HttpException refused
                        ? replyTo(refused)
                        : errorFor(clientsFault ? context.statusCode() : 400));
    }

    private static HttpResponse errorFor(int status) {
        return HttpResponse.error(
                status,
                switch (status) {
                    case 404 -> "there is no such route";
                    case 405 -> "this route does not take that method";
                    case 413 -> "a body may have " + MAX_BODY_BYTES + " bytes";
                    default -> "the request is malformed";
                });
    }

    private static HttpResponse replyTo(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        if (cause instanceof HttpException || cause instanceof ConfigException || cause instanceof IOException) {
            return HttpResponse.error(
                    cause instanceof HttpException refused ? refused.status : cause instanceof IOException ? 503 : 400,
                    Failures.describe(cause));
        }
        LOG.error("an HTTP request has failed", cause);
        return HttpResponse.error(500, "the request has failed; the node's log says why");
    }

    private static void send(RoutingContext context, HttpResponse reply) {
        HttpServerResponse response = context.response();
        if (!response.ended() && !response.closed()) {
            if (reply.status() == 401) {
                response.putHeader("WWW-Authenticate", HttpAuthenticator.CHALLENGE);
            }
            response.setStatusCode(reply.status())
                    .putHeader("Content-Type", reply.contentType())
                    .end(reply.body());
        }
    }

    @Override
    public void close() {
        vertx.close()
                .toCompletionStage()
                .toCompletableFuture()
                .completeOnTimeout(null, CLOSE_MS, MILLISECONDS)
                .join();
    }
}
