"""Does the benchmark's job with Scrapy, tuned for speed: spider.py -O FILE < START_URLS"""

import argparse
import sys
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import CrawlerProcess


class Pages(scrapy.Spider):
    name = "pages"

    def __init__(self, starts):
        super().__init__(start_urls=starts)
        self.origins = tuple(url[: url.rindex("/") + 1] for url in starts)
        self.seen = set(starts)

    def parse(self, response):
        yield {
            "url": response.url,
            "status": response.status,
            "title": response.css("title").xpath("string()").get(""),
            "h1": response.css("h1").xpath("string()").get(""),
        }
        # Straight from lxml, which spares a Selector for each link; each different href is resolved once.
        hrefs = response.selector.root.xpath("//a/@href", smart_strings=False)
        for href in {href.strip().partition("#")[0] for href in hrefs}:
            url = urljoin(response.url, href)
            if url.endswith(".html") and url.startswith(self.origins) and url not in self.seen:
                self.seen.add(url)
                yield scrapy.Request(url, dont_filter=True)


arguments = argparse.ArgumentParser()
arguments.add_argument("-O", dest="output", required=True)
process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "COOKIES_ENABLED": False,
        "FEEDS": {arguments.parse_args().output: {"format": "jsonlines", "overwrite": True}},
        "HTTPPROXY_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Pages, sys.stdin.read().split())
process.start()
