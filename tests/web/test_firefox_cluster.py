"""The main flows in Firefox, against separate services on PostgreSQL, with a restart of the gateway."""

import av
import pytest
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from deploy.cluster import Cluster
from tests import media
from tests.servers import program_or_skip
from tests.waiting import until


class Window:
    """Steps that wait until they can be taken, because the app draws as answers come."""

    def __init__(self, driver):
        self.driver = driver
        self._wait = WebDriverWait(driver, 120, 0.1, [WebDriverException, IndexError])

    def all(self, selector, text=""):
        found = self.driver.find_elements(By.CSS_SELECTOR, selector)
        return [it for it in found if text in it.get_attribute("textContent")]

    def wait(self, condition, what):
        return self._wait.until(lambda _: condition(), what)

    def see(self, selector, text="", number=None):
        self.wait(
            lambda: len(self.all(selector, text)) == number if number else self.all(selector, text),
            f"{selector} {text}",
        )

    def click(self, selector, text=""):
        self.wait(lambda: self.all(selector, text)[0].click() or True, f"{selector} {text}")

    def type(self, selector, *keys):
        self.wait(lambda: self.all(selector)[0].send_keys(*keys) or True, selector)

    def plays(self, selector):
        script = "const it = document.querySelector(arguments[0]); return it?.videoWidth && it.played.length"
        self.wait(lambda: self.driver.execute_script(script, selector), f"{selector} plays")

    def upload(self, *paths):
        """WebDriver cannot answer a file chooser, so the input is put on the page in place of opening one."""
        self.driver.execute_script(
            "HTMLInputElement.prototype.click = function () { document.body.append(this); }"
        )
        self.click("button", "Add videos")
        self.type("input[type=file]", "\n".join(map(str, paths)))
        self.driver.execute_script("document.querySelector('input[type=file]').remove()")


@pytest.fixture
def window(tmp_path):
    options = FirefoxOptions()
    options.binary_location = program_or_skip("firefox")
    options.add_argument("-headless")
    options.set_preference("media.autoplay.default", 0)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    with Firefox(options, FirefoxService(program_or_skip("geckodriver"))) as driver:
        driver.set_window_size(1280, 1000)
        yield Window(driver)


@pytest.fixture
def cluster(tmp_path, postgres_url):
    settings = {
        "VIDENCE_LIBRARY": str(tmp_path / "library"),
        "VIDENCE_CATALOG_URL": postgres_url,
        "VIDENCE_WRITE_TOKEN": "writer",
    }
    with Cluster(tmp_path / "run", settings) as cluster:
        yield cluster


@pytest.mark.timeout(900)
def test_a_newcomer_uploads_searches_teaches_and_is_alerted(cluster, window, tmp_path):
    square, red, yellow = media.shape("blue", "square"), media.shape("red"), media.shape("yellow")
    videos = [
        media.write_video(tmp_path / "Été.mp4", [(square, 3), (red, 3)]),
        media.write_video(tmp_path / "old.avi", [(media.pattern(1), 3)], codec="mpeg4"),
        media.write_video(tmp_path / "new.mp4", [(red, 1), (yellow, 1)]),
    ]
    gateway, driver = cluster.servers["gateway-0"], window.driver
    driver.get(f"http://{cluster.web_addresses[0]}/library")
    window.type("input[type=password]", "writer", Keys.ENTER)
    window.see("h2", "Add your first videos")
    window.upload(*videos[:2])
    window.see(".state.searchable", number=2)
    window.click("[aria-label='Play old.avi']")
    window.plays(".screen video")
    driver.back()
    window.type("input[type=search]", "été")
    window.see(".row", number=1)

    window.click("nav a", "Search")
    window.type("textarea", "a red circle", Keys.ENTER)
    window.see(".card:first-child:has(.timeline)", "Été.mp4")
    window.click("[aria-label='Play Été.mp4']")
    window.plays(".screen video")
    window.click(".controls button", "Yes")
    window.click(".controls button", "Download clip")
    window.click("dialog.ask button", "Download")
    clip = until(lambda: [it for it in tmp_path.glob("downloads/*.mp4") if it.stat().st_size])[0]
    with av.open(str(clip)) as container:
        assert container.duration / av.time_base > 2.5
    window.click("[aria-label^=Close]")
    window.click("button", "Save as event")
    window.click("dialog.ask button", "Save")
    window.see(".judgments .like", number=1)

    window.click("a", "Quiz")
    window.click("button", "Start teaching")
    window.click(".tile")
    window.plays(".tile video")
    window.click(".answer .no")
    window.see(".figure", "1/1")
    gateway.kill()
    window.click("button", "Submit labels")
    window.see(".toast", "cannot be reached")
    window.click("nav a", "Library")
    window.see(".notice", "cannot be reached")
    window.upload(videos[2])
    window.see(".uploads", "Waiting for the server")
    gateway.start()
    gateway.wait_until_ready()

    window.see(".row", "new.mp4")
    window.click("nav a", "Alerts")
    window.see(".moment-list h3", "new.mp4")
    window.click("nav a", "Events")
    window.click("a", "A round of its quiz is open")
    window.click("a", "Continue the round")
    window.click("button", "Submit labels")
    window.see(".judgments .unlike", "old.avi")

    first = driver.current_window_handle
    driver.switch_to.new_window("tab")
    driver.get(f"http://{cluster.web_addresses[0]}/events")
    window.click("button", "Sign out")
    window.see("input[type=password]")
    driver.switch_to.window(first)
    window.see("input[type=password]")
    driver.back()
    window.see("input[type=password]")
