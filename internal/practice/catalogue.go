package practice

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A Book is one of the shop's books, as its JSON API gives it.
type Book struct {
	ID          int       `json:"id"` // from 1; a higher one is newer
	Slug        string    `json:"slug"`
	Title       string    `json:"title"`
	Category    Category  `json:"category"`
	Price       float64   `json:"price"` // in pounds
	Stock       int       `json:"stock"`
	Rating      int       `json:"rating"` // 1 to 5
	SKU         string    `json:"sku"`
	Pages       int       `json:"pages"`
	Added       time.Time `json:"added"`
	Description string    `json:"description"`
}

// Path returns the path of the book's page.
func (b Book) Path() string { return "/book/" + b.Slug }

// Cover returns the path of the book's cover.
func (b Book) Cover() string { return fmt.Sprintf("/cover/%d.png", b.ID) }

// Stars returns the rating as it is shown.
func (b Book) Stars() string {
	return strings.Repeat("★", b.Rating) + strings.Repeat("☆", 5-b.Rating)
}

// A Category is the name of a shelf.
type Category string

// Slug returns the name as it stands in a URL.
func (c Category) Slug() string { return slug(string(c)) }

// Path returns the path of the category's listing.
func (c Category) Path() string { return "/category/" + c.Slug() }

func categories() []Category {
	return []Category{
		"Adventure", "Art & Design", "Cookery", "Fantasy", "History",
		"Mystery", "Nature", "Poetry", "Science", "Travel",
	}
}

// Each pair of an adjective and a noun makes one title: 40 by 25.
const (
	adjectives = `Amber Barnacled Borrowed Brackish Clockwork Copper Crooked Dappled Drowsy Eleventh Folded Foggy
		Gilded Hesitant Inland Lacquered Leeward Lopsided Marbled Mended Mossy Naïve Northbound Overdue
		Patient Pewter Pickled Quilted Rainproof Saffron Salted Secondhand Sideways Tidal Unhurried Upstairs
		Velvet Wandering Whistling Woollen`
	nouns = `Almanac Anchor Atlas Barometer Buoy Café Canal Compass Cormorant Dinghy Estuary Ferry Harbour Herring Kettle
		Lantern Lighthouse Limpet Orchard Otter Pier Puffin Sextant Teapot Windmill`
)

// Books returns the whole catalogue in the order of its IDs, for a test to compare a crawl with.
func Books() []Book {
	var (
		random            = rand.New(rand.NewPCG(1, 1000))
		adjectives, nouns = strings.Fields(adjectives), strings.Fields(nouns)
		opening           = time.Date(2022, time.January, 1, 9, 0, 0, 0, time.UTC)
		books             []Book
	)
	for i, pair := range random.Perm(len(adjectives) * len(nouns)) {
		subject := adjectives[pair/len(nouns)] + " " + nouns[pair%len(nouns)]
		title := fmt.Sprintf(pick(random,
			"The %s", "The %s", "Notes on the %s", "A Year with the %s", "Beyond the %s", "The %s & Other Stories",
			"Letters from the %s", "The %s's Secret", "Who Moved the %s?",
		), subject)
		books = append(books, Book{
			ID:          i + 1,
			Slug:        slug(title),
			Title:       title,
			Category:    pick(random, categories()...),
			Price:       float64(499+random.IntN(4500)) / 100,
			Stock:       max(0, random.IntN(26)-2),
			Rating:      1 + random.IntN(5),
			SKU:         fmt.Sprintf("TB-%04d", i+1),
			Pages:       64 + 8*random.IntN(70),
			Added:       opening.AddDate(0, 0, i),
			Description: blurb(random, strings.ToLower(subject)),
		})
	}
	return books
}

func blurb(random *rand.Rand, subject string) string {
	return fmt.Sprintf(pick(random,
		"Nobody in the village remembers when the %s arrived.",
		"One wet spring, the %s goes missing.",
		"Every map of the coast leaves out the %s.",
		"It begins with a postcard of the %s.",
	), subject) + " " + pick(random,
		"What follows takes three tides, two timetables and a great deal of toast.",
		"The search leads along the shore and through forty years of weather reports.",
		"An explanation is promised by Thursday, but the boats have other plans.",
		"Soon the whole town has a theory, and no two agree.",
	) + " " + pick(random,
		"With maps and an index.", "Best read near a window.",
		"A short book for a long crossing.", "Newly illustrated.",
	)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" &?", r) })
	return strings.Map(func(r rune) rune {
		switch r {
		case 'é':
			return 'e'
		case 'ï':
			return 'i'
		case '\'':
			return -1
		}
		return r
	}, strings.Join(words, "-"))
}
