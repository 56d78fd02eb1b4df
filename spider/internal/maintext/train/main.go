// Command train makes the model of the package maintext. The same pages give the same model.
//
//	go run ./spider/internal/maintext/train -data DIR > model.json
//	go run ./spider/internal/maintext/train -data DIR -holdout 1 > trial.json
//
// DIR has the folders content and articles, each with NAME.html.gz for every page and the labels in truth.json.gz.
// With -holdout it leaves out a third of the sites, and prints its scores on them to standard error. Tune nothing on
// the first third.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"
	"slices"

	"github.com/trawl/trawl/spider/internal/maintext"
)

const credit = "Trained on WCXB by Murrough Foley (CC-BY-4.0) and the article extraction benchmark by Scrapinghub (MIT)"

// folds is into how many parts the sites are divided. Each step of the model learns from ratings that the steps before
// it gave to sites they had not seen, as they will in use.
const folds = 4

func main() {
	data := flag.String("data", "", "the `folder` of the labelled pages")
	holdout := flag.Int("holdout", 0, "leave out this `third` of the sites (1 to 3), and print the scores on them")
	flag.Parse()
	pages, err := load(*data)
	if err != nil {
		log.Fatal(err)
	}
	heldOut, others := divide(pages, func(s *sample) bool { return s.third() == *holdout })
	model := train(others)
	if err := json.NewEncoder(os.Stdout).Encode(model); err != nil {
		log.Fatal(err)
	}
	for _, s := range heldOut {
		model.Rate(s.Page)
	}
	printScores(heldOut)
}

func train(pages []*sample) *maintext.Model {
	pages = withBareCopies(pages)
	weighByFolds(pages)
	model := &maintext.Model{Credit: credit, Lexicon: fitLexicon(pages)}
	model.Lexicon.Signs = fitSigns(pages)
	model.Forest = fitForest(pages)
	return model
}

// weighByFolds classifies and weighs each page by what the other folds teach.
func weighByFolds(pages []*sample) {
	eachFold(pages, func(unseen, others []*sample) {
		lexicon := maintext.Lexicon{Signs: fitSigns(others)}
		for _, s := range unseen {
			s.Classify(lexicon)
		}
	})
	eachFold(pages, func(unseen, others []*sample) {
		lexicon := fitLexicon(others)
		for _, s := range unseen {
			s.weigh(lexicon)
		}
	})
}

func eachFold(pages []*sample, do func(unseen, others []*sample)) {
	for fold := range uint32(folds) {
		do(divide(pages, func(s *sample) bool { return s.siteHash/3%folds == fold }))
	}
}

func divide(pages []*sample, test func(*sample) bool) (pass, fail []*sample) {
	return slices.DeleteFunc(slices.Clone(pages), func(s *sample) bool { return !test(s) }),
		slices.DeleteFunc(slices.Clone(pages), test)
}

// withBareCopies adds some pages again, to be read as if in an unknown language or with unknown class names.
func withBareCopies(pages []*sample) []*sample {
	all := slices.Clone(pages)
	for i := 0; i < len(pages); i += 4 {
		bare := *pages[i]
		bare.Page, bare.noWords, bare.noNames = maintext.Segment(bare.root, nil), i/4%3 != 0, i/4%3 != 1
		all = append(all, &bare)
	}
	return all
}
