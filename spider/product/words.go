package product

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/internal/currency"
)

// This file has what shops write, in the languages that most of them use.

//nolint:misspell // most of the words are not English
var (
	formerLabels = phrasesOf("was,rrp,msrp,mrp,m r p,list price,original price,old price,previous price," +
		"retail price,compare at,originally,uvp,statt,vorher,unverb preisempf,ancien prix,prix conseillé," +
		"au lieu de,antes,pvp,precio recomendado,precio anterior,prezzo consigliato,prezzo precedente,anziché," +
		"adviesprijs,ord pris,førpris,cena regularna,najniższa cena,původní cena,старая цена,原價,原价,市價,市场价,定価,参考価格," +
		"정가")
	regularLabels = phrasesOf("regular price,reg,normal price,normalpreis,prix habituel,precio habitual,通常価格")
	priceLabels   = phrasesOf("price,now,preis,jetzt,prix,precio,prezzo,preço,prijs,pris,hinta,hind,cena,cijena," +
		"preț,ár,fiyat,harga,giá,цена,ціна,τιμή,السعر,价,價,価格,판매가,가격")
	otherLabels = phrasesOf("save,saving,savings,shipping,delivery,postage,over,above,under,spend,orders," +
		"payments,installments,instalments,deposit,fee,coupon,extra,sparen,ersparnis,versand,versandkosten," +
		"lieferung,économisez,économie,livraison,dont,ahorras,ahorra,ahorro,envío,cuotas,risparmi,risparmia," +
		"spedizione,frete,economize,bespaar,verzending,frakt,spar,oszczędzasz,dostawa,doprava,ušetříte,kargo," +
		"доставка,экономия,скидка,кредит,рассрочка,運費,运费,免運,送料,배송비")
	otherSuffixes = phrasesOf("off,shipping,delivery,postage,per month,a month,mo,month,monthly,discount,coupon," +
		"or more,k,m,bn,million,billion,trillion,ex vat,excl,ex,ht,netto,zzgl mwst,versand,rabatt,mtl,monat," +
		"de livraison,de réduction,mois,de envío,mes,mese,мес")
	unitSuffix = regexp.MustCompile(
		`^(?:/|per |pro |par |por |al )\s*(?:\d|(?:k?g|m?l|m|m2|m²|oz|fl|lb|sq|count|кг|л)(?:\PL|$))`)

	buyLabels = phrasesOf("add to cart,add to basket,add to bag,add to trolley,add to shopping,add to my," +
		"add to order,buy now,buy it now,buy,pre order,preorder,order now,place bid,in den warenkorb," +
		"in den einkaufswagen,kaufen,zum warenkorb hinzufügen,jetzt kaufen,ajouter au panier,acheter,j achète," +
		"añadir al carrito,añadir a la cesta,agregar al carrito,agregar al carro,comprar,aggiungi al carrello," +
		"acquista,adicionar ao carrinho,in winkelwagen,in winkelmand,bestellen,lägg i varukorg,lägg i varukorgen," +
		"lägg i kundvagn,köp,læg i kurv,køb,legg i handlekurv,kjøp,lisää ostoskoriin,lisa ostukorvi,į krepšelį," +
		"pievienot grozam,ielikt grozā,do koszyka,dodaj do koszyka,kup teraz,do košíku,přidat do košíku," +
		"vložit do košíku,koupit,do košíka,kosárba,adaugă în coș,adauga in cos,dodaj u košaricu,sepete ekle," +
		"satın al,προσθήκη στο καλάθι,купить,в корзину,добавить в корзину,купити,до кошика,купи,أضف إلى السلة," +
		"أضف للسلة,הוסף לסל,beli,mua ngay,thêm vào giỏ,加入购物车,加入購物車,立即购买,立即購買,カートに入れる,カートに追加,장바구니,구매하기," +
		"หยิบใส่ตะกร้า")
	soldOutLabels = phrasesOf("out of stock,sold out,currently unavailable,no longer available," +
		"temporarily unavailable,not in stock,discontinued,nicht verfügbar,nicht auf lager,nicht lieferbar," +
		"nicht mehr verfügbar,ausverkauft,rupture de stock,épuisé,indisponible,agotado,sin stock,no disponible," +
		"esaurito,non disponibile,esgotado,indisponível,uitverkocht,niet op voorraad,niet leverbaar,slut i lager," +
		"slutsåld,udsolgt,utsolgt,loppuunmyyty,niedostępny,brak w magazynie,vyprodáno,není skladem,elfogyott," +
		"stoc epuizat,tükendi,stokta yok,εξαντλήθηκε,нет в наличии,немає в наявності,غير متوفر,stok habis,hết hàng," +
		"缺货,缺貨,售完,售罄,在庫切れ,売り切れ,품절")
	inStockLabels = phrasesOf("in stock,auf lager,sofort lieferbar,en stock,disponibilità immediata,em estoque," +
		"op voorraad,i lager,på lager,varastossa,skladem,raktáron,în stoc,stokta,в наличии,в наявності,有货,在庫あり")

	sortLabels = phrasesOf("sort by,sort,sorted by,filter,filters,filter by,refine,sortieren,sortierung,trier," +
		"filtrer,ordenar,filtrar,ordina,filtra,sorteren,sorteer,sortera,sortuj,řadit,sırala,сортировка,сортировать," +
		"排序,並び替え")

	// The label of a SKU is one of skuLabels, or else is made of the words for a product and for a number.
	skuLabels = phrasesOf("item,art,article,artikel,артикул,арт,symbol,indeks,artikelnummer,artikelnr,artnr," +
		"bestellnummer,bestellnr,produktnummer,produktcode,productcode,artikelcode,productnummer,varenummer,varenr," +
		"varunummer,tuotenumero,tuotenro,tuotekoodi,tootekood,cikkszám,termékkód,رمز المنتج,رقم المنتج,מק ט," +
		"mã sản phẩm,รหัสสินค้า,商品编号,商品編號,商品编码,產品編號,商品貨號,货号,貨號,商品番号,商品コード,品番,상품코드,상품번호")
	productWords = phrasesOf("product,item,article,art,stock,catalog,catalogue,cat,order,web,style,ad,listing," +
		"artikel,produkt,bestell,best,produit,producto,artículo,prodotto,articolo,produto,artigo,produs,produktu," +
		"towaru,katalogowy,katalogové,kat,zboží,výrobku,tovaru,proizvoda,artikla,izdelka,prekės,produkta,preces," +
		"toote,ürün,stok,produk,προϊόντος,товара,товару,продукта,продукт,de,del,do,du,d,di,на")
	numberWords = phrasesOf("sku,code,number,no,nr,n,nº,num,id,ref,reference,nummer,référence,réf,numéro," +
		"referencia,código,cód,cod,codice,rif,referência,kod,kód,numer,číslo,šifra,kodas,kods,kood,kodu,kode," +
		"κωδικός,κωδ,код,номер")
	makerWords = phrasesOf("manufacturer,mfr,mfg,vendor,supplier,model,hersteller,fabricant,fabricante," +
		"produttore,producenta,výrobce,производителя")
	gtinLabels = phrasesOf("ean,ean13,ean 13,ean code,gtin,upc,isbn,isbn 13,barcode,code ean,kod ean,штрихкод," +
		"janコード")
	brandLabels = phrasesOf("brand,brand name,manufacturer,marke,hersteller,marque,marca,merk,varumärke,marka," +
		"producent,značka,výrobce,бренд,производитель,виробник,品牌,ブランド,브랜드")
)

// isSKULabel takes a normal text. Beside both kinds of word one other may stand, such as the shop's name.
func isSKULabel(label string) bool {
	if skuLabels.has(label) {
		return true
	}
	var products, numbers, others int
	for word := range strings.SplitSeq(label, " ") {
		switch {
		case word == "sku":
			products, numbers = products+1, numbers+1
		case numberWords.has(word):
			numbers++
		case productWords.has(word):
			products++
		case makerWords.has(word) || others > 0:
			return false
		default:
			others++
		}
	}
	if products == 0 { // by itself, "no" or "id" may be anything's
		return others == 0 && len(label) > 2 && !strings.HasPrefix(label, "n")
	}
	return numbers > 0
}

// labelHints reads the words before and after an amount.
func labelHints(before, after string) (h hint) {
	sign := strings.TrimRightFunc(before, currency.IsSign)
	if sign = strings.TrimSpace(sign); sign == "-" || sign == "−" || sign == "–" || strings.HasSuffix(sign, "+") {
		h |= other
	}
	before = normal(before)
	h |= formerLabels.mean(former, before) | regularLabels.mean(regular, before) | priceLabels.mean(price, before) |
		otherLabels.mean(other, before)
	after = strings.TrimLeftFunc(after, func(r rune) bool { return unicode.IsSpace(r) || currency.IsSign(r) })
	if word, rest, _ := strings.Cut(after, " "); currency.Is(word) {
		after = rest
	}
	if otherSuffixes.starts(normal(after)) || unitSuffix.MatchString(strings.ToLower(after)) {
		h |= other
	}
	return h
}
