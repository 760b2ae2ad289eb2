package dev.varve.node.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.metrics.Meters;
import dev.varve.node.security.Credentials;
import dev.varve.node.security.Security;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class HttpRoutesTest {
    /** The integration tests send every route of the manual as a stranger, and as a user with no ACL. */
    @Test
    void theManualListsEveryRouteAndOnlyTheHealthChecksAreOpen() throws IOException {
        ServerConfig config = ServerConfig.of(Map.of());
        List<HttpRoutes.Route> routes = HttpRoutes.over(new HttpServices(
                config,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                new Meters(),
                null,
                Security.of(config, new Credentials(config), null, name -> null)));
        List<String> documented = Pattern.compile("\\| `(GET|POST|PUT|DELETE) (\\S+)`")
                .matcher(Files.readString(Path.of("../docs/console.md")))
                .results()
                .map(row -> row.group(1) + " /api/v1" + row.group(2))
                .toList();
        assertThat(routes)
                .filteredOn(route -> route.permission() == null)
                .map(HttpRoutes.Route::path)
                .containsExactly("/health", "/ready");
        assertThat(routes)
                .filteredOn(route -> route.permission() != null && !route.path().equals("/metrics"))
                .map(route -> route.method() + " " + route.path())
                .containsExactlyElementsOf(documented);
    }
}
