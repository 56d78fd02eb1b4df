package extract

import (
	"slices"
	"strings"
)

// A vocabulary has a language's words for dates, in lower case. A space sets the entries of a list apart, a slash the
// forms of an entry, and _ stands for a space in one.
type vocabulary struct {
	months string // from January
	units  string // second, minute, hour, day, week, month, year
	ago    string // what stands before or after a span to put it in the past
	one    string // words for a count of 1
	days   string // now, today, yesterday
}

var english = vocabulary{
	"january february march april may june july august september october november december",
	"seconds/secs minutes/mins hours/hrs days weeks/wks months/mos years/yrs",
	"ago", "a/an/one", "now/just_now today yesterday",
}

// vocabularyOf returns that of a language by its ISO 639 code, or the zero value.
func vocabularyOf(language string) vocabulary {
	if language == "nb" || language == "nn" {
		language = "no"
	}
	return vocabularies[language]
}

//nolint:misspell // the words are not English
var vocabularies = map[string]vocabulary{
	"ar": {months: "يناير فبراير مارس أبريل/ابريل مايو يونيو يوليو أغسطس/اغسطس سبتمبر أكتوبر/اكتوبر نوفمبر ديسمبر"},
	"bg": {
		"януари февруари март април май юни юли август септември октомври ноември декември",
		"секунда/секунди минута/минути часа ден/дни седмица/седмици месеца година/години",
		"преди", "", "сега днес вчера",
	},
	"ca": {
		"gener febrer març abril maig juny juliol agost/ag setembre octubre novembre desembre",
		"segons minuts hora/hores dia/dies setmana/setmanes mesos anys",
		"fa", "un/una", "ara avui ahir",
	},
	"cs": {
		"leden/ledna únor/února březen/března duben/dubna květen/května/kvě červen/června/čvn červenec/července/čvc " +
			"srpen/srpna září říjen/října listopadu prosinec/prosince",
		"sekundou/sekundami minutou/minutami hodinou/hodinami dnem/dny týdnem/týdny měsícem/měsíci rokem/roky/lety",
		"před", "", "nyní dnes včera",
	},
	"da": {
		"januar februar marts april maj juni juli august september oktober november december",
		"sekunder minutter timer dage uger måneder år",
		"for/siden", "en/et", "nu i_dag i_går",
	},
	"de": {
		"januar/jänner februar/feber märz/mrz april mai juni juli august september oktober november dezember",
		"sekunden minuten stunden/std tagen wochen monaten jahren",
		"vor", "einer/einem", "jetzt/gerade_eben heute gestern",
	},
	"el": {
		"ιανουάριος/ιανουαρίου φεβρουάριος/φεβρουαρίου μάρτιος/μαρτίου απρίλιος/απριλίου μάιος/μαΐου " +
			"ιούνιος/ιουνίου ιούλιος/ιουλίου αύγουστος/αυγούστου σεπτέμβριος/σεπτεμβρίου οκτώβριος/οκτωβρίου " +
			"νοέμβριος/νοεμβρίου δεκέμβριος/δεκεμβρίου",
		"δευτερόλεπτο/δευτερόλεπτα λεπτό/λεπτά ώρα/ώρες ημέρα/ημέρες εβδομάδα/εβδομάδες μήνα/μήνες έτος/έτη/χρόνια",
		"πριν_από/πριν", "", "τώρα σήμερα χθες",
	},
	"es": {
		"enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre diciembre",
		"segundos minutos horas días semanas meses años",
		"hace", "un/una", "ahora hoy ayer",
	},
	"et": {
		"jaanuar veebruar/veebr märts aprill mai juuni juuli august september oktoober november detsember",
		"sekundi minuti tunni päeva nädala kuu aasta",
		"eest", "", "nüüd täna eile",
	},
	"fi": {
		"tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta syyskuuta lokakuuta " +
			"marraskuuta joulukuuta",
		"sekuntia minuuttia tuntia päivää viikkoa kuukausi/kuukautta vuosi/vuotta",
		"sitten", "", "nyt tänään eilen",
	},
	"fr": {
		"janvier février/fevrier mars avril mai juin juillet août/aout septembre octobre novembre décembre/decembre",
		"secondes minutes heures jours semaines mois ans/années",
		"il_y_a", "un/une", "maintenant/à_l'instant aujourd'hui hier",
	},
	"he": {months: "בינואר/ינואר בפברואר/פברואר במרץ/מרץ באפריל/אפריל במאי/מאי ביוני/יוני ביולי/יולי " +
		"באוגוסט/אוגוסט בספטמבר/ספטמבר באוקטובר/אוקטובר בנובמבר/נובמבר בדצמבר/דצמבר"},
	"hi": {
		"जनवरी फ़रवरी/फरवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर/सितम्बर अक्टूबर/अक्तूबर नवंबर/नवम्बर दिसंबर/दिसम्बर",
		"सेकंड मिनट घंटे/घंटा दिन सप्ताह/हफ़्ते माह/महीने वर्ष/साल",
		"पहले", "एक", "अब आज",
	},
	"hr": {
		"siječanj/siječnja veljača/veljače ožujak/ožujka travanj/travnja svibanj/svibnja lipanj/lipnja srpanj/srpnja " +
			"kolovoza rujan/rujna listopada studeni/studenoga prosinac/prosinca",
		"sekundu/sekunde/sekundi minutu/minute/minuta sata/sati dana tjedana/tjedna " +
			"mjeseca/mjeseci godinu/godine/godina",
		"prije", "", "sad danas jučer",
	},
	"hu": {
		"január február március április május június július augusztus szeptember október november december",
		"másodperccel/másodperce perccel/perce órával/órája nappal/napja héttel/hete hónappal/hónapja évvel/éve",
		"ezelőtt", "egy", "most ma tegnap",
	},
	"id": {
		"januari februari maret april mei juni juli agustus/agt september oktober november desember",
		"detik menit jam hari minggu bulan tahun",
		"yang_lalu/lalu", "", "sekarang hari_ini kemarin",
	},
	"it": {
		"gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
		"secondo/secondi minuto/minuti ora/ore giorno/giorni settimana/settimane mese/mesi anno/anni",
		"fa", "un/una", "ora/adesso oggi ieri",
	},
	"ja": {"", "秒 分 時間 日 週間 か月/ヶ月/カ月/ヵ月 年", "前", "", "今/たった今 今日 昨日"},
	"ko": {"", "초 분 시간 일 주 개월/달 년", "전", "", "지금/방금 오늘 어제"},
	"nl": {
		"januari februari maart/mrt april mei juni juli augustus september oktober november december",
		"seconden minuut/minuten uur/uren dagen week/weken maanden jaar/jaren",
		"geleden", "een", "nu/zojuist vandaag gisteren",
	},
	"no": {
		"januar februar mars april mai juni juli august september oktober november desember",
		"sekunder minutter timer dager/døgn uker måneder år",
		"for/siden", "en/ett", "nå i_dag i_går",
	},
	"pl": {
		"styczeń/stycznia luty/lutego marzec/marca kwiecień/kwietnia maja czerwiec/czerwca lipiec/lipca " +
			"sierpień/sierpnia wrzesień/września października listopada grudzień/grudnia",
		"sekundę/sekundy minutę/minuty godzinę/godziny dzień/dni tydzień/tygodnie miesiące/miesięcy rok/lata",
		"temu", "", "teraz dzisiaj/dziś wczoraj",
	},
	"pt": {
		"janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
		"segundos minutos horas dias semanas mês/meses anos",
		"há/atrás", "um/uma", "agora hoje ontem",
	},
	"ro": {
		"ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie/nov decembrie",
		"secundă/secunde minute oră/ore zile săptămână/săptămâni lună/luni ani",
		"acum", "un/o", "acum azi/astăzi ieri",
	},
	"ru": {
		"январь/января февраль/февраля марта апрель/апреля май/мая июнь/июня июль/июля августа сентябрь/сентября " +
			"октябрь/октября ноябрь/ноября/нояб декабрь/декабря",
		"секунду/секунды минуту/минуты часа/часов день/дня/дней неделю/недели/недель месяца/месяцев года/лет",
		"назад", "", "сейчас/только_что сегодня вчера",
	},
	"sk": {
		"januára februára marec/marca apríla mája júna júla augusta september/septembra október/októbra " +
			"november/novembra december/decembra",
		"sekundou/sekundami minútou/minútami hodinou/hodinami dňom/dňami týždňom/týždňami " +
			"mesiacom/mesiacmi rokom/rokmi",
		"pred", "", "teraz dnes včera",
	},
	"sv": {
		"januari februari mars april maj juni juli augusti september oktober november december",
		"sekunder minuter timme/timmar dagar vecka/veckor månader år",
		"för/sedan", "en/ett", "nu i_dag/idag i_går/igår",
	},
	"tr": {
		"ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
		"saniye/sn dakika/dk saat gün hafta ay yıl",
		"önce", "bir", "şimdi bugün dün",
	},
	"uk": {
		"січень/січня лютий/лютого березень/березня квітень/квітня травень/травня червень/червня липень/липня " +
			"серпень/серпня вересень/вересня жовтень/жовтня листопада грудень/грудня",
		"секунду/секунди хвилину/хвилини годину/години день/дні/днів тиждень/тижні/тижнів місяць/місяці/місяців " +
			"рік/роки/років",
		"тому", "", "зараз/щойно сьогодні вчора/учора",
	},
	"zh": {"", "秒钟/秒鐘 分钟/分鐘 小时/小時/个小时 天/日 周/週/星期 个月/個月 年", "前", "", "现在/現在/刚刚/剛剛 今天 昨天"},
}

// fillers are the words that stand between the parts of a date and its time of day, in any of the languages.
const fillers = "de/del/den/d/of/er/º/°/г/года/р/року/r/roku/a/" +
	"at/à/às/las/la/les/alle/ore/um/om/kl/klo/kell/o/v/u/godz/pukul/saat/в/о/στις"

// formsOf returns the forms of an entry.
func formsOf(entry string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(entry, "_", " "), func(r rune) bool { return r == '/' })
}

func isForm(entry, word string) bool { return slices.Contains(formsOf(entry), word) }

// entryOf returns the place in a list of the entry that has a word as a form, or else of the only one that the word
// may be short for, or else -1.
func entryOf(list, word string) int {
	var shortFor []int
	for i, entry := range strings.Fields(list) {
		if isForm(entry, word) {
			return i
		}
		if slices.ContainsFunc(formsOf(entry), func(form string) bool { return strings.HasPrefix(form, word) }) {
			shortFor = append(shortFor, i)
		}
	}
	if len(shortFor) != 1 {
		return -1
	}
	return shortFor[0]
}
