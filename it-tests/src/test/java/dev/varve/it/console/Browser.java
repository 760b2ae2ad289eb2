package dev.varve.it.console;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Processes;
import dev.varve.node.testing.FreePorts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;

/** Headless Chromium, on the console of one node. */
public final class Browser implements AutoCloseable {
    private final ChromeDriver driver;
    private final String root;

    public Browser(String root) {
        this.root = root;
        ChromeOptions options = new ChromeOptions()
                .setBinary(Processes.installed("chromium").toFile())
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--window-size=1280,900")
                // Fewer frames to draw, and nothing moves under a click.
                .addArguments("--force-prefers-reduced-motion");
        if (Processes.isRoot()) {
            options.addArguments("--no-sandbox");
        }
        options.setCapability("goog:loggingPrefs", Map.of("browser", "SEVERE"));
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(Processes.installed("chromedriver", "chromium-driver")
                                .toFile())
                        // Selenium's own choice could be a port that another test has reserved.
                        .usingPort(FreePorts.reserve(1))
                        .build(),
                options);
    }

    public void open(String page) {
        driver.get(root + "#/" + page);
    }

    void reload() {
        driver.navigate().refresh();
    }

    public Object script(String body, Object... arguments) {
        return driver.executeScript(body, arguments);
    }

    /** The text of each matching element, read in one script because the page keeps re-rendering. */
    public List<String> texts(String selector) {
        return ((List<?>) script(
                        "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText)", selector))
                .stream().map(String::valueOf).toList();
    }

    public void awaitText(String selector, String... expected) {
        eventually()
                .untilAsserted(() -> assertThat(String.join("\n", texts(selector)))
                        .as(() -> texts("body").toString())
                        .contains(expected));
    }

    public void awaitNone(String selector) {
        eventually().untilAsserted(() -> assertThat(texts(selector)).isEmpty());
    }

    public void click(String selector) {
        use(selector, WebElement::click);
    }

    public void type(String selector, CharSequence... keys) {
        use(selector, element -> element.sendKeys(keys));
    }

    public void press(CharSequence key) {
        driver.switchTo().activeElement().sendKeys(key);
    }

    /** Waits until the focused element matches the selector. */
    void awaitFocus(String selector) {
        eventually()
                .untilAsserted(() -> assertThat(script("return document.activeElement.matches(arguments[0])", selector))
                        .as(() -> "the focus is on " + texts(":focus"))
                        .isEqualTo(true));
    }

    /** Waits until the element is wholly inside the window. */
    void awaitInView(String selector) {
        eventually()
                .untilAsserted(
                        () -> assertThat(script("""
        const box = document.querySelector(arguments[0])?.getBoundingClientRect();
        return box?.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth""", selector)).as(selector).isEqualTo(true));
    }

    /** Those of the matching elements whose content is wider than they are. */
    List<?> overflowing(String selector) {
        return (List<?>) script(
                "return [...document.querySelectorAll(arguments[0])].filter(found => found.scrollWidth > found.clientWidth).map(found => found.innerText)",
                selector);
    }

    void resize(int width) {
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false));
    }

    /** Saves a screenshot, if the property {@code varve.screenshots} names a directory. */
    public void screenshot(String name) {
        String directory = System.getProperty("varve.screenshots");
        if (directory != null) {
            try {
                Files.write(Path.of(directory, name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private void use(String selector, Consumer<WebElement> action) {
        eventually()
                .ignoreExceptionsInstanceOf(WebDriverException.class)
                .untilAsserted(() -> action.accept(driver.findElement(By.cssSelector(selector))));
    }

    /** Fails the test if the page has logged a script error, or a violation of the content security policy. */
    @Override
    public void close() {
        try {
            assertThat(driver.manage().logs().get("browser").getAll())
                    .extracting(LogEntry::getMessage)
                    .allMatch(message -> message.contains("Failed to load resource")
                            && (message.contains("/api/v1/") || message.contains("/health")));
        } finally {
            driver.quit();
        }
    }
}
